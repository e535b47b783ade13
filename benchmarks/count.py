"""Count guest instructions of the NEON wheel and its peers. `make bench-arm` runs this under QEMU.

The cases, checks and report are those of `python -m roipool_native bench`, with another meter.
Our own runs leave their control flow in flows/, for loops.py.
"""

import ctypes
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import roipool_native as rp
from roipool_native._pooling import _jobs
from roipool_native._tools.bench import pooling
from roipool_native._tools.bench.harness import Array, Contender, Costs, Figure, Options, Table
from roipool_native._tools.bench.peers import Job
from roipool_native._tools.bench.runner import make_parser, run
from roipool_native._tools.bench.workloads import SHAPES, Shape

FLOW_FILE = Path(os.environ["FLOW_FILE"])
WORK = FLOW_FILE.parent
START, STOP = -4242, -4243  # the marks of flow.c
LONG_RUN = 200_000_000  # beyond this, a first call's one-off costs are too small to show
PEERS = ("onnxruntime", "acl")
close = ctypes.CDLL(None).close

# Ten times the area is the same scene on a finer map, so the boxes cover ten times the cells.
_SMALL = Shape(98, 40, 50, 16, 50, 7, 32, 512)
GROWTH = {
    "base": _SMALL,
    "boxes": _SMALL._replace(num_rois=500),
    "channels": _SMALL._replace(channels=980),
    "area": _SMALL._replace(height=125, width=160, min_side=101, max_side=1619),
}
OPERATORS = {
    "roi_pool": ("roi_pool", None),
    "roi_align": ("roi_align", 2),
    "adaptive": ("roi_align", -1),
    "ps_roi_pool": ("ps_roi_pool", None),
    "ps_roi_align": ("ps_roi_align", 2),
}


def _marked(contender: Contender) -> Any:
    if contender.name == "acl":  # a process of its own, which makes its own marks
        return contender.run()
    close(START)
    result = contender.run()
    close(STOP)
    return result


def _last_count() -> int:
    with FLOW_FILE.open() as flow:
        return int(flow.readline())


def _count(contender: Contender) -> int | None:
    FLOW_FILE.unlink(missing_ok=True)
    if not contender.is_right(partial(_marked, contender)):
        return None
    if _last_count() < LONG_RUN:
        _marked(contender)
    return _last_count()


def instructions(contenders: Sequence[Contender], _options: Options, _label: str) -> Costs:
    """Return each contender's instructions for one warm call, Python's share included."""
    return {contender.name: _count(contender) for contender in contenders}


def traced_instructions(contenders: Sequence[Contender], _options: Options, label: str) -> Costs:
    """Return the same, and keep the control flow of our own calls."""
    costs: Costs = {}
    for contender in contenders:
        costs[contender.name] = _count(contender)
        if costs[contender.name] and contender.name not in PEERS:
            name = label if contender.name == "ours" else f"{label}.{contender.name}"
            FLOW_FILE.rename(WORK / "flows" / f"{name}.flow")
    return costs


def _standard(operator: str, shape: Shape, options: Options) -> list[Contender]:
    return pooling.against_peers(pooling.make_job(operator, shape), options)


def _run_acl(job: Job) -> Array:
    arguments = (job.x.dtype, *job.x.shape, len(job.rois), job.size, job.scale)
    command = ["qemu-aarch64", "-L", WORK / "acl", WORK / "acl_driver", *arguments]
    tensors = job.x.tobytes() + job.rois.tobytes()
    done = subprocess.run(
        list(map(str, command)), input=tensors, stdout=subprocess.PIPE, check=True
    )
    return np.frombuffer(done.stdout, job.x.dtype).reshape(len(job.rois), -1, job.size, job.size)


def _acl(dtype: str, options: Options) -> list[Contender]:
    job = pooling.make_job("roi_pool", SHAPES["vgg16"])
    x = job.x if dtype == "float32" else np.clip(job.x * 32 + 128, 0, 255).astype(dtype)
    job = job._replace(x=x, rois=job.rois.astype(np.uint16))
    check = pooling.job_check(job, options, mode="acl")
    ours = pooling.ours(job, options, pooling.new_output(job), mode="acl")._replace(check=check)
    peer = [Contender("acl", partial(_run_acl, job), check)] if "acl" in options.peers else []
    return [ours, *peer]


def _scaling(operator: str, sampling: int | None, options: Options) -> list[Contender]:
    jobs = {name: pooling.make_job(operator, shape, sampling) for name, shape in GROWTH.items()}
    return [
        pooling.ours(job, options, pooling.new_output(job))._replace(name=name)
        for name, job in jobs.items()
    ]


_FEWER = partial(Figure, "times fewer instructions than onnxruntime", ("onnxruntime",))
_table = partial(Table, meter=traced_instructions, unit="instructions")
TABLES = [
    _table(
        "roi_pool",
        "roi_pool, float32 NCHW",
        pooling.each(SHAPES, _standard, "roi_pool"),
        [_FEWER(mean=(18,), worst=(4,))],
    ),
    _table(
        "roi_align",
        "roi_align, 2 samples, aligned, float32 NCHW",
        pooling.each(SHAPES, _standard, "roi_align"),
        [_FEWER(mean=(14,), worst=(4,))],
    ),
    _table(
        "types",
        "roi_pool by type, NHWC",
        pooling.each(pooling.standard("vgg16"), pooling.narrow_types),
        pooling.narrow_figures("times fewer instructions"),
    ),
    _table(
        "acl",
        'roi_pool in "acl" mode on vgg16, NCHW, beside Arm Compute Library',
        {dtype: partial(_acl, dtype) for dtype in ("float32", "uint8")},
        [Figure("times fewer instructions than ACL", ("acl",))],
    ),
    _table(
        "scaling",
        "ten times the boxes, channels or map area",
        {name: partial(_scaling, *call) for name, call in OPERATORS.items()},
        [
            Figure(f"{name}: times the base", (name,), "base", worst=(12,), at_most=True)
            for name in ("boxes", "channels", "area")
        ],
        meter=instructions,
    ),
]


def main() -> int:
    """Count what the command line chooses, and return the exit status."""
    if rp.backend() != "neon":
        sys.exit(f"the backend is {rp.backend()}, not neon")
    module = os.path.realpath(_jobs.__file__)
    mappings = Path("/proc/self/maps").read_text().splitlines()
    address = next(line for line in mappings if line.endswith(module)).partition("-")[0]
    (WORK / "flows" / "module").write_text(f"{address}\n{module}\n")
    parser = make_parser(TABLES, ["all"], PEERS)
    parser.description = "Count instructions under QEMU. These are counts, not times."
    return run(parser, sys.argv[1:], TABLES, frozenset(PEERS))


if __name__ == "__main__":
    sys.exit(main())
