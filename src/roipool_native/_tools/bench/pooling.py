"""The suites that put the pooling operators beside their peers."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

import roipool_native as rp

from . import peers
from .checks import by_box, on_scalar, openvino_box
from .harness import Array, Case, Check, Contender, Figure, Options, Table
from .peers import Job
from .workloads import SHAPES, Shape, pooling

PEERS = ("onnxruntime", "openvino", "torchvision")
SAMPLES = {"roi_pool": None, "roi_align": 2}  # the two main operators, as the targets state them
POSITION_SENSITIVE = {
    "rfcn": Shape(21 * 49, 38, 50, 16, 300, 7, 32, 512),
    "light_head": Shape(10 * 49, 50, 75, 16, 1000, 7, 32, 512),
    "thundernet": Shape(5 * 49, 20, 20, 16, 200, 7, 32, 256),
}
PYRAMIDS = {  # the first of four maps, for an 800 x 1088 image
    "box_head": Shape(256, 200, 272, 4, 1000, 7, 16, 700),
    "mask_head": Shape(256, 200, 272, 4, 100, 14, 16, 700),
}


def make_job(operator: str, shape: Shape, sampling: int | None = None) -> Job:
    """Return a call on a workload's data, with the operator's standard sampling by default."""
    sampling = sampling or SAMPLES.get(operator)
    return Job(operator, *pooling(shape), shape.output_size, 1 / shape.stride, sampling)


def new_output(job: Job) -> Array:
    """Allocate the job's NCHW output."""
    channels = job.x.shape[1] // (job.size**2 if job.operator.startswith("ps_") else 1)
    return np.empty((len(job.rois), channels, job.size, job.size), job.x.dtype)


def tolerance(x: Array) -> float:
    """Allow for reordered sums, and for peers that round their sample positions differently."""
    return 1e-4 * max(float(x.max()), -float(x.min()))


def job_check(job: Job, options: Options, peer: str = "", **keywords: Any) -> Check:
    """Return the check of the job's NCHW output. A maximum must be exact."""
    function, exact = getattr(rp, job.operator), job.operator == "roi_pool"
    x = job.x.astype(np.float32, copy=False)
    own_bins = exact and peer == "openvino"
    return by_box(
        lambda rois: function(x, rois, *job.arguments, threads=1, **keywords),
        job.rois,
        options,
        0 if exact else tolerance(x),
        partial(openvino_box, x, job.size, job.scale) if own_bins else None,
    )


def ours(job: Job, options: Options, out: Array | None, **keywords: Any) -> Contender:
    """Our function on NCHW data, on one thread unless the keywords say otherwise."""
    keywords = {"threads": 1, "out": out, **keywords}
    run = partial(getattr(rp, job.operator), job.x, job.rois, *job.arguments, **keywords)
    return Contender("ours", run, job_check(job, options), out)


def ours_nhwc(job: Job, options: Options, name: str = "ours", **keywords: Any) -> Contender:
    """Our function on a channels-last copy of the map, into a channels-last output."""
    x, out = (np.ascontiguousarray(np.moveaxis(a, 1, 3)) for a in (job.x, new_output(job)))
    run = ours(job._replace(x=x), options, out, layout="NHWC", **keywords).run
    check = job_check(job, options)
    return Contender(name, run, lambda got: check(np.moveaxis(got, 3, 1)), out)


def floor(out: Array | None) -> Contender:
    """Fill the output with memset: what memory allows. Not with zeros, which CPUs short-cut."""
    assert out is not None
    raw = out.view(np.uint8)
    return Contender("floor", partial(raw.fill, 1), lambda _: raw.min() == raw.max() == 1, out)


def against_peers(job: Job, options: Options, names: tuple[str, ...] = PEERS) -> list[Contender]:
    """Return our function and the chosen peers. All that can write into one shared output do."""
    out = new_output(job)
    contenders = [ours(job, options, out)]
    for peer in sorted(options.peers.intersection(names)):
        check = job_check(job, options, peer)
        if peer != "torchvision":
            contenders.append(Contender(peer, getattr(peers, peer)(job, out), check, out))
        elif job.operator == "roi_align":
            contenders.append(Contender(peer, peers.torchvision(job), check))
        else:
            contenders.append(Contender(peer, peers.torchvision(job), partial(_first, check)))
    return contenders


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


def narrow_types(shape: Shape, options: Options) -> list[Contender]:
    """Return NHWC max pooling of one map in each type."""
    job = make_job("roi_pool", shape)
    signed = np.clip(np.rint(job.x * 32), -128, 127)
    maps = {"float32": job.x, "float16": job.x, "int8": signed, "uint8": signed + 128}
    return [ours_nhwc(job._replace(x=x.astype(name)), options, name) for name, x in maps.items()]


def narrow_figures(advantage: str) -> list[Figure]:
    """Return the targets of the narrow types, which are the same in time and in instructions."""
    return [
        Figure(f"{name}: {advantage} than float32", ("float32",), name, worst=(target,))
        for name, target in {"uint8": 2.5, "int8": 2.5, "float16": 1.3}.items()
    ]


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
        return rp.roi_align(frame, rois, 112, 1.0, 1, True, out=out, **keywords)

    check = by_box(crop, rois, options, 1 if dtype == "uint8" else 0.01)
    contenders = [Contender("ours", partial(crop, rois, out, dtype), check, out)]
    if "opencv" in options.peers:
        # OpenCV 4 rounds positions to 1/32 px: up to 255 / 64 on each axis, in a frame of noise.
        check = by_box(crop, rois, options, 9)
        contenders.append(Contender("opencv", peers.opencv_crops(frame[0], rois, out), check, out))
    return contenders


def _headline_figures(mean: tuple[float, ...], worst: tuple[float, ...]) -> list[Figure]:
    return [
        Figure("times faster than the fastest peer", PEERS, mean=mean, worst=worst),
        Figure("the same without out=", PEERS, "ours, no out"),
        Figure("times the floor", ("ours",), "floor", at_most=True),
        Figure("times faster than scalar", ("scalar",)),
        Figure(
            "scalar: times faster than torchvision and onnxruntime",
            ("torchvision", "onnxruntime"),
            "scalar",
            mean=(2,),
        ),
    ]


_THRICE = [Figure("times faster than torchvision", ("torchvision",), mean=(3,), worst=(3,))]
TABLES = [
    Table(
        "roi_pool",
        "roi_pool, float32 NCHW",
        each(SHAPES, _headline, "roi_pool"),
        _headline_figures(mean=(4,), worst=(2,)),
    ),
    Table(
        "roi_align",
        "roi_align, 2 samples, aligned, float32 NCHW",
        each(SHAPES, _headline, "roi_align"),
        _headline_figures(mean=(20,), worst=(4,)),
    ),
    Table(
        "nhwc",
        "roi_pool, float32 NHWC",
        each(standard("vgg16", "c4", "dense"), _nhwc),
        [Figure("times the floor", ("ours",), "floor", worst=(3,), at_most=True)],
    ),
    Table(
        "types",
        "roi_pool by type, NHWC",
        each(standard("vgg16"), narrow_types),
        narrow_figures("times faster"),
    ),
    Table(
        "argmax",
        "roi_pool with argmax, float32 NHWC (torchvision in its own NCHW)",
        each(standard("vgg16"), _argmax),
        [Figure("times faster than torchvision", ("torchvision",), worst=(8,))],
    ),
    Table(
        "adaptive",
        "roi_align, adaptive sampling",
        each(SHAPES, _beside_torchvision, "roi_align", -1),
        _THRICE,
    ),
    Table("multiscale", "multiscale_roi_align, four maps", each(PYRAMIDS, _pyramid), _THRICE),
    Table(
        "ps_roi_pool",
        "ps_roi_pool",
        each(POSITION_SENSITIVE, _beside_torchvision, "ps_roi_pool", None),
        _THRICE,
    ),
    Table(
        "ps_roi_align",
        "ps_roi_align, 2 samples",
        each(POSITION_SENSITIVE, _beside_torchvision, "ps_roi_align", 2),
        _THRICE,
    ),
    Table(
        "crops",
        "32 crops of 112x112 from a 1080p uint8 frame",
        {f"to_{dtype}": partial(_crops, dtype) for dtype in ("uint8", "float32")},
        [Figure("times faster than warpAffine", ("opencv",), worst=(1,))],
    ),
]
