"""Count guest instructions and memory traffic of the NEON wheel and its peers, under QEMU.

`make bench-arm` runs this. The cases, checks and report are those of `python -m roipool_native
bench`, with other meters. Our own runs leave their control flow in flows/, for loops.py.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import roipool_native as rp
from roipool_native._core.backends import selected
from roipool_native._tools import bench
from roipool_native._tools.bench import peers, pooling
from roipool_native._tools.bench.harness import (
    Array,
    Contender,
    Costs,
    Figure,
    Options,
    Table,
    median_times,
)
from roipool_native._tools.bench.peers import Job
from roipool_native._tools.bench.runner import make_parser, run
from roipool_native._tools.bench.workloads import SHAPES, Shape

FLOW_FILE = Path(os.environ["FLOW_FILE"])
WORK = FLOW_FILE.parent
START, STOP, MODEL_CACHES = -4242, -4243, -4244  # the marks of flow.c
LONG_RUN = 200_000_000  # beyond this, a first call's one-off costs are too small to show
NUMPY_OFFSET = 16  # bytes past a page, where glibc's malloc puts a large array

PEERS = ("acl", "mnn", "onnxruntime", "opencv")
DEFAULT_PEERS = ["mnn", "opencv"]  # the strongest; the others take minutes longer
DEFAULT_SUITES = [
    *(operator + kind for kind in ("", "_int8", "_float16") for operator in pooling.SAMPLES),
    *("frames", "heads", "regions", "growth", "traffic"),
]
# What only a clock can show.
TIMED_SUITES = ("nhwc", "threads")
TIMED_CONTENDERS = ("floor", "ours, no out", "scalar")
close = ctypes.CDLL(None).close


def _marked(contender: Contender) -> Any:
    if contender.name == "acl":  # a process of its own, which makes its own marks
        return contender.run()
    close(START)
    result = contender.run()
    close(STOP)
    return result


def _last_counts() -> list[int]:
    """Return the instructions and the bytes of traffic of the last marked call."""
    with FLOW_FILE.open() as flow:
        return list(map(int, flow.readline().split()))


def _count(contender: Contender) -> int | None:
    FLOW_FILE.unlink(missing_ok=True)
    if not contender.is_right(partial(_marked, contender)):
        return None
    if _last_counts()[0] < LONG_RUN:
        _marked(contender)
    return _last_counts()[0]


def _keep_flow(name: str) -> None:
    stem = re.sub(r"[^\w.]+", "_", name)
    stems = itertools.chain([stem], (f"{stem}.{k}" for k in itertools.count(2)))
    paths = (WORK / "flows" / f"{stem}.flow" for stem in stems)
    FLOW_FILE.rename(next(path for path in paths if not path.exists()))


def instructions(contenders: Sequence[Contender], _options: Options, label: str) -> Costs:
    """Return each contender's instructions for one warm call, Python's share included."""
    costs: Costs = {}
    for contender in contenders:
        name = contender.name
        if name not in TIMED_CONTENDERS:
            costs[name] = _count(contender)
            if costs[name] and name.split()[0] not in (*PEERS, "numpy"):
                _keep_flow(label if name == "ours" else f"{label}.{name}")
    return costs


def _counted(table: Table) -> Table:
    """Return a table of times as one of instructions."""
    figures = [
        replace(figure, label=figure.label.replace("faster", "fewer instructions"))
        for figure in table.figures
    ]
    return replace(table, figures=figures, meter=instructions, unit="instructions")


def _run_acl(job: Job) -> Array:
    arguments = (job.x.dtype, *job.x.shape, len(job.rois), job.size, job.scale)
    command = ["qemu-aarch64", "-L", WORK / "acl", WORK / "acl_driver", *arguments]
    tensors = job.x.tobytes() + job.rois.tobytes()
    done = subprocess.run(
        list(map(str, command)), input=tensors, stdout=subprocess.PIPE, check=True
    )
    return np.frombuffer(done.stdout, job.x.dtype).reshape(len(job.rois), -1, job.size, job.size)


def _acl(dtype: str, options: Options) -> list[Contender]:
    job = pooling.in_type(pooling.make_job("roi_pool", SHAPES["vgg16"]), dtype)
    job = job._replace(rois=job.rois.astype(np.uint16))
    check = pooling.job_check(job, options, mode="acl")
    ours = pooling.ours(job, options, pooling.new_output(job), mode="acl")._replace(check=check)
    peer = [Contender("acl", partial(_run_acl, job), check)] if "acl" in options.peers else []
    return [ours, *peer]


def _compulsory_megabytes(job: Job) -> float:
    """Return the size of the output, and of the cells under the boxes."""
    covered = np.zeros(job.x.shape[2:], bool)
    for x1, y1, x2, y2 in np.rint(job.rois[:, 1:] * job.scale).astype(int):
        covered[y1 : y2 + 1, x1 : x2 + 1] = True
    cells = int(covered.sum()) + len(job.rois) * job.size**2
    return float(cells * job.x[0, :, 0, 0].nbytes / 1e6)


def _past_a_page(array: Array) -> Array:
    memory = np.empty(NUMPY_OFFSET + array.nbytes, np.uint8)  # on a page, by page_malloc.c
    moved = memory[NUMPY_OFFSET:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def _traffic(operator: str, shape: Shape, options: Options) -> list[Contender]:
    job = pooling.in_type(pooling.make_job(operator, shape), "int8")
    compulsory = Contender("compulsory", partial(_compulsory_megabytes, job), bool)
    return [pooling.ours_nhwc(job, options, copy=_past_a_page), compulsory]


def megabytes(contenders: Sequence[Contender], _options: Options, _label: str) -> Costs:
    """Return our warm call's modelled traffic, and the least that any code would need."""
    ours, compulsory = contenders
    right = ours.is_right()
    close(MODEL_CACHES)
    ours.run()
    _marked(ours)
    return {ours.name: _last_counts()[1] / 1e6 if right else None, "compulsory": compulsory.run()}


TABLES = [
    *(
        _counted(table)
        for table in bench.TABLES
        if table.meter is median_times and table.suite not in TIMED_SUITES
    ),
    Table(
        "acl",
        'roi_pool in "acl" mode on vgg16, NCHW, beside Arm Compute Library',
        {dtype: partial(_acl, dtype) for dtype in ("float32", "uint8")},
        [Figure("times fewer instructions than ACL", ("acl",))],
        instructions,
        "instructions",
    ),
    *(
        Table(
            "traffic",
            f"{operator}, int8 NHWC: modelled traffic past a 512 KB L2",
            pooling.each(pooling.standard("vgg16", "c4", "fpn_p2", "dense"), _traffic, operator),
            [Figure("times the compulsory", ("ours",), "compulsory")],
            megabytes,
            "MB",
        )
        for operator in pooling.SAMPLES
    ),
]


def _list_modules() -> None:
    """Write down the tier, and where each extension module lies, for loops.py."""
    package, starts = os.path.realpath(rp.__path__[0]), dict[str, str]()
    for line in Path("/proc/self/maps").read_text().splitlines():
        path = line.split(maxsplit=5)[-1]
        if path.startswith(package) and path.endswith(".so"):
            starts.setdefault(path, line.partition("-")[0])
    lines = [selected.backend.tier, *(f"{start} {path}" for path, start in starts.items())]
    (WORK / "flows" / "modules").write_text("\n".join(lines))


def main() -> int:
    """Count what the command line chooses, and return the exit status."""
    if rp.backend() != "neon":
        sys.exit(f"the backend is {rp.backend()}, not neon")
    parser = make_parser(TABLES, DEFAULT_SUITES, PEERS, DEFAULT_PEERS)
    parser.description = "Count instructions under QEMU. These are counts, not times."
    available = peers.installed() | {"acl"}
    status = run(parser, sys.argv[1:], TABLES, available, f"{os.environ['QEMU_CPU']} under QEMU")
    _list_modules()
    return status


if __name__ == "__main__":
    sys.exit(main())
