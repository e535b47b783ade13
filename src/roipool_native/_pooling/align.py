"""RoIAlign, on one map or on a feature pyramid."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._core import arguments
from .._core.types import Array, ArrayLike, DTypeLike, Quant, Rois, Scale, Size
from . import _operands, jobs
from ._operands import Tensor
from .info import DEFAULT_LAYOUT, DEFAULT_SCALE, ROIAlignInfo, as_scale
from .scheduler import run_job, run_levels


def roi_align(
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: Scale = DEFAULT_SCALE,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    reduce: str = "mean",
    layout: str = DEFAULT_LAYOUT,
    out_layout: str | None = None,
    input_quant: Quant | None = None,
    output_quant: Quant | None = None,
    out_dtype: DTypeLike | None = None,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Cut each box into a grid of bins and average bilinear samples in each bin.

    Samples outside the map count as 0, and so does a bin that has none.

    Parameters
    ----------
    x : array_like, shape (N, C, H, W) or as `layout` says
        float32, float16, uint8 or int8: features or an image.
    rois : array_like
        (K, 5) rows of (image, x1, y1, x2, y2); (K, 4) if N is 1; or a list with one (Ki, 4) array
        for each image.
    output_size : int or (int, int)
        Bins as (Ph, Pw), each from 1 to 4096.
    spatial_scale : float or (float, float)
        Multiplies the coordinates, as for `roi_pool`.
    sampling_ratio : int
        Samples along each side of a bin, at most 1024. With 0 or less, about one for each cell.
    aligned : bool
        Take cell centres to lie at half coordinates, as Detectron2 and ONNX's ``half_pixel`` do.
    reduce : {"mean", "max", "onnx_max"}
        What to make of a bin's samples. "max" is the largest of them, as in mmcv. "onnx_max" is
        ONNX's ``mode="max"``: the largest product of one cell and its weight in any sample.
    layout, out_layout, input_quant, output_quant, out, threads
        As for `roi_pool`.
    out_dtype : dtype, optional
        By default the type of `x`, or float32 if `out` is. A float type gives dequantized values.
        An 8-bit type other than that of `x` needs `output_quant`.

    Returns
    -------
    ndarray, shape (K, C, Ph, Pw) or as `out_layout` says

    Examples
    --------
    >>> x = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    >>> rp.roi_align(x, [[0, 0, 0, 4, 4]], output_size=2, aligned=True)[0, 0].tolist()
    [[2.5, 4.5], [10.5, 12.5]]
    """
    info = ROIAlignInfo(
        output_size=output_size,
        spatial_scale=spatial_scale,
        layout=layout,
        out_layout=out_layout,
        input_quant=input_quant,
        output_quant=output_quant,
        sampling_ratio=sampling_ratio,
        aligned=aligned,
        out_dtype=out_dtype,
        reduce=reduce,
    )
    features = _operands.input_tensor("x", x, info.layout)
    boxes = _operands.roi_matrix(rois, features.count)
    output = jobs.align_output(info, features, boxes, out)
    return run_job(jobs.align_job(info, features, boxes, output), info.layout, threads)


def multiscale_roi_align(
    features: Sequence[ArrayLike] | Mapping[str, ArrayLike],
    rois: Rois,
    output_size: Size,
    spatial_scales: Sequence[Scale],
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    canonical_scale: float = 224,
    canonical_level: int = 4,
    layout: str = DEFAULT_LAYOUT,
    out_layout: str | None = None,
    input_quant: Quant | Sequence[Quant] | None = None,
    output_quant: Quant | None = None,
    out_dtype: DTypeLike | None = None,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Apply `roi_align` to each box on the level of a feature pyramid that suits its size.

    A box goes to level ``floor(canonical_level + log2(sqrt(area) / canonical_scale))``, or the
    nearest one there is. Given several maps, a box of negative area gives zeros.

    Parameters
    ----------
    features : sequence or dict of array_like, shapes (N, C, Hm, Wm) or as `layout` says
        Of one type, finest first.
    rois, output_size
        As for `roi_align`.
    spatial_scales : sequence of float or of (float, float)
        One for each map, half that of the last or equal to it. As in torchvision, the levels run
        from ``-round(log2(scale))`` of the first to that of the last, and take the maps in order.
        Of a (y, x) pair, y sets the level.
    sampling_ratio, aligned
        As for `roi_align`.
    canonical_scale : float
        The side of a box that belongs on `canonical_level`.
    canonical_level : int
    input_quant : (float, int) or a sequence of them, optional
        For all maps, or for each. With one for each, give `output_quant` or a float `out_dtype`.
    layout, out_layout, output_quant, out_dtype, out, threads
        As for `roi_align`.

    Returns
    -------
    ndarray, shape (K, C, Ph, Pw) or as `out_layout` says
        Rows are in the order of `rois`.

    Examples
    --------
    >>> maps = [np.full((1, 1, 64, 64), 3, np.float32), np.full((1, 1, 32, 32), 4, np.float32)]
    >>> boxes = [[0, 0, 256, 256], [0, 0, 128, 128]]
    >>> rp.multiscale_roi_align(maps, boxes, 1, [1 / 8, 1 / 16]).ravel().tolist()
    [4.0, 3.0]
    """
    info = ROIAlignInfo(
        output_size=output_size,
        sampling_ratio=sampling_ratio,
        aligned=aligned,
        layout=layout,
        out_layout=out_layout,
        output_quant=output_quant,
        out_dtype=out_dtype,
    )
    maps = _pyramid_maps(features, info.layout)
    scales = [as_scale("spatial_scales", s) for s in arguments.items(spatial_scales)]
    first, last = _level_range(scales, maps)
    canonical = (
        arguments.positive("canonical_scale", canonical_scale),
        arguments.integer("canonical_level", canonical_level, -1000, 1000),
    )
    boxes = _operands.roi_matrix(rois, maps[0].count)
    output = jobs.align_output(info, maps[0], boxes, out)
    quants = _quant_of_each(input_quant, len(maps), output_quant or output.dtype.kind == "f")
    levels = [
        jobs.align_job(
            replace(info, spatial_scale=scales[m], input_quant=quants[m]),
            x,
            boxes,
            output,
            (first + m, first, last, *canonical) if len(maps) > 1 else None,
        )
        for m, x in enumerate(maps)
    ]
    return run_levels(levels, info.layout, threads)


def _pyramid_maps(features: Any, layout: str) -> list[Tensor]:
    if isinstance(features, Mapping):
        features = list(features.values())
    if not isinstance(features, Sequence):
        raise TypeError(f"features must be a list of maps, got {type(features).__name__}")
    if not features:
        raise ValueError("features must hold at least one map")
    maps = [_operands.input_tensor(f"features[{m}]", x, layout) for m, x in enumerate(features)]
    first = maps[0]
    for x in maps:
        if x.dtype != first.dtype:
            raise TypeError(f"{x.name} must be {first.dtype} like features[0], got {x.dtype}")
        if (x.count, x.channels) != (first.count, first.channels):
            raise ValueError(
                f"{x.name} must have the {first.count} images and {first.channels} channels of "
                f"features[0], got shape {x.array.shape}"
            )
    return maps


def _level_range(scales: list[Scale], maps: list[Tensor]) -> tuple[int, int]:
    if len(scales) != len(maps):
        raise ValueError(
            f"spatial_scales must have one scale for each of {len(maps)} maps: {scales}"
        )
    levels = [-round(math.log2(arguments.items(scale)[0])) for scale in scales]
    for m, (finer, coarser) in enumerate(zip(maps, maps[1:])):
        if levels[m + 1] - levels[m] not in (0, 1):
            raise ValueError(
                "spatial_scales, each 1 / stride, must halve from one map to the next, so that "
                f"levels are consecutive; {scales} are levels {levels}"
            )
        if (
            levels[m + 1] > levels[m]
            and coarser.height * coarser.width > finer.height * finer.width
        ):
            raise ValueError(
                f"features must be finest first, as spatial_scales are, but {coarser.name} is "
                f"{coarser.height} by {coarser.width} and {finer.name} only {finer.height} by "
                f"{finer.width}"
            )
    return levels[0], levels[-1]


def _quant_of_each(input_quant: Any, count: int, output_is_settled: object) -> list[Any]:
    quants = arguments.items(input_quant)
    if all(len(arguments.items(quant)) == 1 for quant in quants):
        return [input_quant] * count
    if len(quants) != count:
        raise ValueError(f"input_quant must be one quant or one for each of {count} maps: {quants}")
    if not output_is_settled:
        raise ValueError("with an input_quant for each map, give output_quant or a float out_dtype")
    return quants
