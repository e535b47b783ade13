"""The suites that put the pooling operators beside their peers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

import roipool_native as rp

from . import peers
from .checks import by_box, on_scalar, peer_box
from .harness import Array, Call, Case, Check, Contender, Figure, Options, Table
from .peers import Job
from .workloads import SHAPES, Shape, pooling

PEERS = ("mnn", "onnxruntime", "openvino", "torchvision")
SAMPLES = {
    "roi_pool": None,
    "roi_align": 2,
}  # the two main operators' sampling ratios
LEVELS_A_UNIT = 32  # of 8-bit maps
POSITION_SENSITIVE = {
    "rfcn": Shape(21 * 49, 38, 50, 16, 300, 7, 32, 512),
    "light_head": Shape(10 * 49, 50, 75, 16, 1000, 7, 32, 512),
    "thundernet": Shape(5 * 49, 20, 20, 16, 200, 7, 32, 256),
}
NARROW_TYPES = ("float16", "int8", "uint8")
PYRAMIDS = {  # the first of four maps, for an 800 x 1088 image
    "box_head": Shape(256, 200, 272, 4, 1000, 7, 16, 700),
    "mask_head": Shape(256, 200, 272, 4, 100, 14, 16, 700),
}


def make_job(operator: str, shape: Shape, sampling: int | None = None) -> Job:
    """Return a call on a workload's data, with the operator's standard sampling by default."""
    sampling = sampling or SAMPLES.get(operator)
    return Job(operator, *pooling(shape), shape.output_size, 1 / shape.stride, sampling)


def in_type(job: Job, dtype: str) -> Job:
    """Return the job on its map as an NPU would give it: rounded to float16, or quantized."""
    x = job.x
    if np.dtype(dtype).kind in "iu":
        x = np.clip(np.rint(x * LEVELS_A_UNIT), -128, 127) + (128 if dtype == "uint8" else 0)
    return job._replace(x=x.astype(dtype))


def new_output(job: Job) -> Array:
    """Allocate the job's NCHW output."""
    channels = job.x.shape[1] // (job.size**2 if job.operator.startswith("ps_") else 1)
    return np.empty((len(job.rois), channels, job.size, job.size), job.x.dtype)


def tolerance(x: Array) -> float:
    """Allow for reordered sums, and for peers that round their sample positions differently."""
    return 1e-4 * max(float(x.max()), -float(x.min()))


def job_check(
    job: Job, options: Options, peer: str = "", rounding: float = 0, **keywords: Any
) -> Check:
    """Return the check of the job's NCHW output. Only a sum may be off by `rounding`."""
    function, exact = getattr(rp, job.operator), job.operator == "roi_pool"
    x = job.x.astype(np.float32, copy=False)
    own_bins = exact and peer in ("mnn", "openvino")
    return by_box(
        lambda rois: function(x, rois, *job.arguments, threads=1, **keywords),
        job.rois,
        options,
        0 if exact else tolerance(x) + rounding,
        partial(peer_box, peer, x, job.size, job.scale) if own_bins else None,
    )


def ours(job: Job, options: Options, out: Array | None, **keywords: Any) -> Contender:
    """Our function on NCHW data, on one thread unless the keywords say otherwise."""
    keywords = {"threads": 1, "out": out, **keywords}
    if job.x.dtype.kind in "iu":
        keywords["input_quant"] = (1 / LEVELS_A_UNIT, 0)
    run = partial(getattr(rp, job.operator), job.x, job.rois, *job.arguments, **keywords)
    return Contender("ours", run, job_check(job, options), out)


def rounding_in(dtype: Any, x: Array) -> float:
    """Return how far a mean of `x` may move when it is stored as `dtype`."""
    if np.dtype(dtype).kind in "iu":
        return 1.5  # within 1 of the rounded result
    return float(np.finfo(dtype).eps) * float(np.abs(x).max())


def ours_nhwc(
    job: Job,
    options: Options,
    name: str = "ours",
    copy: Callable[[Array], Array] = np.ascontiguousarray,
    **keywords: Any,
) -> Contender:
    """Our function on a channels-last copy of the map, into a channels-last output."""
    x, out = (copy(np.moveaxis(a, 1, 3)) for a in (job.x, new_output(job)))
    run = ours(job._replace(x=x), options, out, layout="NHWC", **keywords).run
    check = job_check(job, options, rounding=rounding_in(x.dtype, x.astype(np.float32)))
    return Contender(name, run, lambda got: check(np.moveaxis(got, 3, 1)), out)


def floor(out: Array | None) -> Contender:
    """Fill the output with memset: what memory allows. Not with zeros, which CPUs short-cut."""
    assert out is not None
    raw = out.view(np.uint8)
    return Contender("floor", partial(raw.fill, 1), lambda _: raw.min() == raw.max() == 1, out)


def _peer(peer: str, job: Job, options: Options, out: Array) -> Contender:
    check = job_check(job, options, peer)
    if peer == "mnn":
        return Contender(peer, peers.mnn(job), partial(_fetched, check))
    if peer == "torchvision":
        one_tensor = job.operator == "roi_align"
        return Contender(
            peer, peers.torchvision(job), check if one_tensor else partial(_first, check)
        )
    return Contender(peer, getattr(peers, peer)(job, out), check, out)


def against_peers(job: Job, options: Options, names: tuple[str, ...] = PEERS) -> list[Contender]:
    """Return our function and the chosen peers. All that can write into one shared output do."""
    out, chosen = new_output(job), sorted(options.peers.intersection(names))
    return [ours(job, options, out), *(_peer(peer, job, options, out) for peer in chosen)]


def _fetched(check: Check, fetch: Call) -> bool:
    return check(fetch())


def _first(check: Check, results: Any) -> bool:
    return check(results[0])


def each(
    shapes: Mapping[str, Shape], build: Callable[..., list[Contender]], *arguments: Any
) -> dict[str, Case]:
    """Return a case for each shape, which calls `build(*arguments, shape, options)`."""
    return {name: partial(build, *arguments, shape) for name, shape in shapes.items()}


def standard(*names: str) -> dict[str, Shape]:
    """Return some of the standard workloads."""
    return {name: SHAPES[name] for name in names}


def _headline(operator: str, shape: Shape, options: Options) -> list[Contender]:
    job = make_job(operator, shape)
    first, *others = against_peers(job, options)
    allocating = ours(job, options, None)._replace(name="ours, no out")
    scalar = first._replace(name="scalar", run=partial(on_scalar, first.run))
    return [first, allocating, floor(first.out), scalar, *others]


def _nhwc(shape: Shape, options: Options) -> list[Contender]:
    contender = ours_nhwc(make_job("roi_pool", shape), options)
    return [contender, floor(contender.out)]


def narrow(operator: str, dtype: str, shape: Shape, options: Options) -> list[Contender]:
    """No peer takes these types, so each gets the same values in what it is best at."""
    job = in_type(make_job(operator, shape), dtype)
    contenders = [ours_nhwc(job, options)]
    job = job._replace(x=job.x.astype(np.float32))
    if "mnn" in options.peers:
        peer_type = peers.mnn_narrowest_type()
        # In float16, MNN also rounds the boxes and its sums.
        boxes = job.rois.astype(peer_type).astype(np.float32)
        rounding = 4 * rounding_in(peer_type, job.x)
        check = job_check(job._replace(rois=boxes), options, "mnn", rounding)
        run = peers.mnn(job._replace(rois=boxes), packed=True)
        contenders.append(Contender(f"mnn {peer_type}", run, partial(_fetched, check)))
    out = new_output(job)
    for peer in sorted(options.peers.intersection(PEERS) - {"mnn"}):
        contenders.append(_peer(peer, job, options, out)._replace(name=f"{peer} float32"))
    return contenders


def _types(operator: str, shape: Shape, options: Options) -> list[Contender]:
    job = make_job(operator, shape)
    return [ours_nhwc(in_type(job, name), options, name) for name in ("float32", *NARROW_TYPES)]


def _argmax(shape: Shape, options: Options) -> list[Contender]:
    job = make_job("roi_pool", shape)
    pool: Any = partial(rp.roi_pool, job.x, return_argmax=True, threads=1)
    right_values = job_check(job, options)
    right_cells = by_box(lambda rois: pool(rois, *job.arguments)[1], job.rois, options)

    def check(results: Any, channels: int = 1) -> bool:
        values, cells = (np.moveaxis(np.asarray(result), channels, 1) for result in results)
        return right_values(values) and right_cells(cells)

    contenders = [
        ours_nhwc(job, options, return_argmax=True)._replace(check=partial(check, channels=3))
    ]
    if "torchvision" in options.peers:
        contenders.append(Contender("torchvision", peers.torchvision(job), check))
    return contenders


def _beside_torchvision(
    operator: str, sampling: int | None, shape: Shape, options: Options
) -> list[Contender]:
    return against_peers(make_job(operator, shape, sampling), options, ("torchvision",))


def _pyramid(shape: Shape, options: Options) -> list[Contender]:
    job = make_job("roi_align", shape)
    maps = [np.ascontiguousarray(job.x[:, :, :: 2**k, :: 2**k]) for k in range(4)]
    scales, out = [job.scale / 2**k for k in range(4)], new_output(job)

    def align(rois: Array, out: Array | None = None) -> Any:
        return rp.multiscale_roi_align(maps, rois, job.size, scales, 2, out=out, threads=1)

    check = by_box(align, job.rois, options, tolerance(job.x))
    contenders = [Contender("ours", partial(align, job.rois, out), check, out)]
    if "torchvision" in options.peers:
        run = peers.torchvision_pyramid(maps, job.rois, job.size, shape.stride)
        contenders.append(Contender("torchvision", run, check))
    return contenders


def _crops(dtype: str, options: Options) -> list[Contender]:
    rng = np.random.default_rng(0)
    frame = rng.integers(0, 256, (1, 1080, 1920, 3), dtype=np.uint8)
    sides = np.exp(rng.uniform(np.log(64), np.log(512), (32, 2)))
    origins = rng.random((32, 2)) * (np.array([1920, 1080]) - sides)
    rois = np.hstack([np.zeros((32, 1)), origins, origins + sides]).astype(np.float32)
    out = np.empty((32, 112, 112, 3), dtype)

    def crop(rois: Array, out: Array | None = None, dtype: str = "float32") -> Any:
        keywords: dict[str, Any] = {"layout": "NHWC", "out_dtype": np.dtype(dtype), "threads": 1}
        keywords["input_quant"] = (1, 0)
        return rp.roi_align(frame, rois, 112, 1.0, 1, True, out=out, **keywords)

    check = by_box(crop, rois, options, 1.5 if dtype == "uint8" else 0.01)
    contenders = [Contender("ours", partial(crop, rois, out, dtype), check, out)]
    if "opencv" in options.peers:
        # OpenCV 4 rounds positions to 1/32 px: up to 255 / 64 on each axis, in a frame of noise.
        check = by_box(crop, rois, options, 9)
        contenders.append(Contender("opencv", peers.opencv_crops(frame[0], rois, out), check, out))
    return contenders


_TITLES = {"roi_pool": "roi_pool", "roi_align": "roi_align, 2 samples, aligned"}
_HEADLINE = [
    Figure("times faster than the strongest peer", PEERS),
    Figure("the same without out=", PEERS, "ours, no out"),
    Figure("times the floor, which only fills the output", ("ours",), "floor"),
    Figure("times faster than our backend without vector instructions", ("scalar",)),
]
NARROW_PEERS = ("mnn float16", *(f"{peer} float32" for peer in PEERS))
_TORCHVISION = [Figure("times faster than torchvision", ("torchvision",))]
TABLES = [
    *(
        Table(operator, f"{title}, float32 NCHW", each(SHAPES, _headline, operator), _HEADLINE)
        for operator, title in _TITLES.items()
    ),
    *(
        Table(
            f"{operator}_{dtype}",
            f"{title}, {dtype} NHWC; peers in the type shown, in NCHW or MNN's own packed layout",
            each(SHAPES, narrow, operator, dtype),
            [Figure("times faster than the strongest peer", NARROW_PEERS)],
        )
        for dtype in ("int8", "float16")
        for operator, title in _TITLES.items()
    ),
    Table(
        "nhwc",
        "roi_pool, float32 NHWC",
        each(standard("vgg16", "c4", "dense"), _nhwc),
        [Figure("times the floor, which only fills the output", ("ours",), "floor")],
    ),
    Table(
        "types",
        "vgg16 by type, NHWC",
        {operator: partial(_types, operator, SHAPES["vgg16"]) for operator in SAMPLES},
        [Figure(f"{name}: times faster than float32", ("float32",), name) for name in NARROW_TYPES],
    ),
    Table(
        "argmax",
        "roi_pool with argmax, float32 NHWC (torchvision in its own NCHW)",
        each(standard("vgg16"), _argmax),
        _TORCHVISION,
    ),
    Table(
        "adaptive",
        "roi_align, adaptive sampling",
        each(SHAPES, _beside_torchvision, "roi_align", -1),
        _TORCHVISION,
    ),
    Table("multiscale", "multiscale_roi_align, four maps", each(PYRAMIDS, _pyramid), _TORCHVISION),
    Table(
        "ps_roi_pool",
        "ps_roi_pool",
        each(POSITION_SENSITIVE, _beside_torchvision, "ps_roi_pool", None),
        _TORCHVISION,
    ),
    Table(
        "ps_roi_align",
        "ps_roi_align, 2 samples",
        each(POSITION_SENSITIVE, _beside_torchvision, "ps_roi_align", 2),
        _TORCHVISION,
    ),
    Table(
        "crops",
        "32 crops of 112x112 from a 1080p uint8 frame",
        {f"to_{dtype}": partial(_crops, dtype) for dtype in ("uint8", "float32")},
        [Figure("times faster than warpAffine", ("opencv",))],
    ),
]
