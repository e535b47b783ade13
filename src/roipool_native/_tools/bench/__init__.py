"""`python -m roipool_native bench`: time this machine, beside whichever peers are installed."""

from . import align, detection, frames, growth, heads, limits, overlap, peers, pooling, rcnn
from .runner import make_parser, run

_MODULES = pooling, limits, growth, align, detection, overlap, rcnn, frames, heads
TABLES = [table for module in _MODULES for table in module.TABLES]


def main(argv: list[str]) -> int:
    """Run the benchmarks that the arguments choose, and return the exit status."""
    parser = make_parser(TABLES, list(pooling.SAMPLES), list(peers.MODULES))
    parser.prog = "python -m roipool_native bench"
    parser.description = (
        "Check each contender's output, then time them in turn and print medians. "
        "The standard workloads need about 600 MB of memory, and peers more; --quick needs 200 MB."
    )
    return run(parser, argv, TABLES, peers.installed())
