"""The suites on how the library behaves at its edges: threads, tiny calls, scratch, odd shapes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

import roipool_native as rp
from roipool_native._core import _scratch as scratch

from . import peers
from .harness import Contender, Costs, Figure, Options, Table
from .pooling import (
    NARROW_PEERS,
    PEERS,
    POSITION_SENSITIVE,
    SAMPLES,
    against_peers,
    each,
    make_job,
    narrow,
    new_output,
    ours,
)
from .workloads import SHAPES, Shape

_BASE = Shape(64, 38, 50, 16, 100, 7, 32, 512)
SWEEP = {
    **{f"channels_{n}": _BASE._replace(channels=n) for n in (1, 2, 3, 5, 8, 17, 33, 127, 1000)},
    **{f"output_{n}": _BASE._replace(output_size=n) for n in (1, 2, 3, 5, 14, 28)},
    **{f"boxes_{n}": _BASE._replace(num_rois=n) for n in (1, 8)},
    "one_cell": _BASE._replace(min_side=1, max_side=2),
    "small_boxes": _BASE._replace(min_side=16, max_side=64),
    "whole_map": _BASE._replace(min_side=2000, max_side=2000),
    "whole_map_to_1": _BASE._replace(min_side=2000, max_side=2000, output_size=1),
    "one_cell_to_28": _BASE._replace(min_side=1, max_side=2, output_size=28),
    "one_channel_to_1": _BASE._replace(channels=1, output_size=1),
    "one_channel_to_28": _BASE._replace(channels=1, output_size=28),
    "large_map_one_cell": Shape(64, 200, 272, 4, 100, 7, 1, 2),
    "large_map_whole": Shape(32, 200, 272, 4, 8, 7, 2000, 2000),
    **{f"plane_{n}": Shape(64, n, n, 1024 // n, 100, 7, 32, 512) for n in (16, 32, 64, 128, 256)},
}
BATCHES = {
    "batch_8": _BASE,
    "batch_8_channels_3": _BASE._replace(channels=3),
    "batch_8_plane_64": _BASE._replace(height=64, width=64, num_rois=400),
}


# Ten times the area is the same scene on a finer map, so the boxes cover ten times the cells.
_SMALL = Shape(98, 40, 50, 16, 50, 7, 32, 512)
GROWTH = {
    "boxes": _SMALL._replace(num_rois=500),
    "channels": _SMALL._replace(channels=980),
    "area": _SMALL._replace(height=125, width=160, min_side=101, max_side=1619),
}
_GROWING = {
    "roi_pool": ("roi_pool", None),
    "roi_align": ("roi_align", 2),
    "adaptive": ("roi_align", -1),
    "ps_roi_pool": ("ps_roi_pool", None),
    "ps_roi_align": ("ps_roi_align", 2),
}


def _growth(operator: str, sampling: int | None, options: Options) -> list[Contender]:
    shapes = {"base": _SMALL, **GROWTH}
    jobs = {name: make_job(operator, shape, sampling) for name, shape in shapes.items()}
    return [ours(job, options, new_output(job))._replace(name=name) for name, job in jobs.items()]


def _threads(operator: str, shape: Shape, options: Options) -> list[Contender]:
    job = make_job(operator, shape)
    out = new_output(job)
    counts = {"1 thread": 1, "2 threads": 2, "default": None}
    return [ours(job, options, out, threads=n)._replace(name=name) for name, n in counts.items()]


def _overhead(shape: Shape, options: Options) -> list[Contender]:
    job = make_job("roi_pool", shape)
    first, *others = against_peers(job, options, ("onnxruntime",))
    out, kernel = new_output(job), rp.ROIPoolingKernel()
    info = rp.ROIPoolingInfo(output_size=job.size, spatial_scale=job.scale, mode="caffe")
    kernel.configure(job.x, job.rois, out, info)
    contenders = [
        Contender("kernel.run()", kernel.run, lambda _: first.check(out), out),
        Contender("roi_pool()", partial(rp.roi_pool, job.x, job.rois, *job.arguments), first.check),
    ]
    for bound in others:
        session, inputs = peers.onnx_pooling(job)
        run = partial(session.run, ["y"], inputs)
        contenders.append(Contender("session.run", run, lambda got: first.check(got[0])))
        contenders.append(bound._replace(name="run_with_iobinding"))
    return contenders


def _operators(names: Sequence[str], shape: Shape, options: Options) -> list[Contender]:
    jobs = {name: make_job(name, shape, 2 if name.endswith("align") else None) for name in names}
    return [ours(job, options, None)._replace(name=name) for name, job in jobs.items()]


def _scratch_megabytes(contenders: Sequence[Contender], _options: Options, _label: str) -> Costs:
    def size(contender: Contender) -> float | None:
        scratch.set_scratch(np.empty(0, np.uint8))
        result = contender.run()
        megabytes = scratch.scratch_size() / 1e6  # read before the check runs another backend
        return megabytes if contender.check(result) else None

    return {contender.name: size(contender) for contender in contenders}


def _scratch(shapes: dict[str, Shape], *operators: str) -> Table:
    figures = [Figure(f"{name}: MB", (name,), None) for name in operators]
    cases = each(shapes, _operators, operators)
    title = f"scratch of one thread, {' and '.join(operators)}"
    return Table("scratch", title, cases, figures, _scratch_megabytes, "MB")


def _sweep(operator: str, images: int, shape: Shape, options: Options) -> list[Contender]:
    job = make_job(operator, shape._replace(channels=shape.channels * images))
    job.rois[:, 0] = np.random.default_rng(0).integers(images, size=len(job.rois))
    x = job.x.reshape(images, shape.channels, shape.height, shape.width)
    return against_peers(job._replace(x=x), options)


_THREAD_FIGURES = [
    Figure(
        "2 threads: times faster than 1",
        ("1 thread",),
        "2 threads",
        cases=("vgg16", "c4", "fpn_p2", "dense"),
    ),
    Figure("default: times the time of 1", ("default",), "1 thread"),
]
TABLES = [
    *(
        Table("threads", f"{name} by threads", each(SHAPES, _threads, name), _THREAD_FIGURES)
        for name in SAMPLES
    ),
    Table(
        "overhead",
        "one box on a tiny map, beside onnxruntime's two ways to call",
        each({"tiny": Shape(4, 8, 8, 1, 1, 2, 4, 4)}, _overhead),
        [
            Figure(f"{call}: share of {peer}", (call,), peer)
            for peer in ("session.run", "run_with_iobinding")
            for call in ("kernel.run()", "roi_pool()")
        ],
    ),
    Table(
        "growth",
        "pooling with ten times the boxes, channels or map area",
        {name: partial(_growth, *call) for name, call in _GROWING.items()},
        [Figure(f"{name}: times the base", (name,), "base") for name in GROWTH],
    ),
    _scratch(SHAPES, *SAMPLES),
    _scratch(POSITION_SENSITIVE, "ps_roi_pool", "ps_roi_align"),
    *(
        Table(
            "sweep",
            f"{name} on shapes outside the standard set",
            each(SWEEP, _sweep, name, 1) | each(BATCHES, _sweep, name, 8),
            [Figure("times faster than the strongest peer", PEERS)],
        )
        for name in SAMPLES
    ),
    *(
        Table(
            "sweep_int8",
            f"{name} on shapes outside the standard set, int8 NHWC",
            each(SWEEP, narrow, name, "int8"),
            [Figure("times faster than the strongest peer", NARROW_PEERS)],
        )
        for name in SAMPLES
    ),
]
