"""`python -m roipool_native bench`: time this machine, beside whichever peers are installed."""

from importlib import import_module
from pkgutil import iter_modules

from . import peers, pooling
from .harness import Table
from .runner import make_parser, run

# Each module offers its own tables. Pooling's come first.
_MODULES = [pooling, *(import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))]
TABLES: list[Table] = [
    table for module in dict.fromkeys(_MODULES) for table in getattr(module, "TABLES", ())
]


def main(argv: list[str]) -> int:
    """Run the benchmarks that the arguments choose, and return the exit status."""
    parser = make_parser(TABLES, list(pooling.SAMPLES), list(peers.MODULES))
    parser.prog = "python -m roipool_native bench"
    parser.description = (
        "Check each contender's output, then time them in turn and print medians. "
        "The standard workloads need about 600 MB of memory, and peers more; --quick needs 200 MB."
    )
    return run(parser, argv, TABLES, peers.installed())
