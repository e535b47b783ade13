"""RoIAlign on rotated boxes."""

from __future__ import annotations

from .._core.types import Array, ArrayLike, DTypeLike, Quant, Rois, Size
from . import _operands, jobs
from .info import DEFAULT_LAYOUT, DEFAULT_SCALE, ROIAlignInfo
from .scheduler import run_job


def roi_align_rotated(
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: float = DEFAULT_SCALE,
    sampling_ratio: int = -1,
    aligned: bool = True,
    *,
    layout: str = DEFAULT_LAYOUT,
    out_layout: str | None = None,
    input_quant: Quant | None = None,
    output_quant: Quant | None = None,
    out_dtype: DTypeLike | None = None,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Apply `roi_align` to rotated boxes, whose contents come out upright.

    Parameters
    ----------
    x : array_like, shape (N, C, H, W) or as `layout` says
        float32, float16, uint8 or int8: features or an image.
    rois : array_like
        (K, 6) rows of (image, cx, cy, w, h, angle); (K, 5) if N is 1; or a list with one (Ki, 5)
        array for each image. The angle is in radians, clockwise on screen.
    output_size : int or (int, int)
        Bins as (Ph, Pw). The columns run along `w`.
    spatial_scale : float
        Multiplies the centre and the sides.
    sampling_ratio : int
        As for `roi_align`.
    aligned : bool
        As for `roi_align`, but true by default, since Detectron2 and OpenVINO have no other mode.
        A negative side then mirrors the box, or gives zeros if sampling is adaptive. If false,
        sides are at least one cell.
    layout, out_layout, input_quant, output_quant, out_dtype, out, threads
        As for `roi_align`.

    Returns
    -------
    ndarray, shape (K, C, Ph, Pw) or as `out_layout` says

    Examples
    --------
    >>> x = np.float32([[[[1, 2], [3, 4]]]])
    >>> rp.roi_align_rotated(x, [[1, 1, 2, 2, np.pi / 2]], 2)[0, 0].round(3).tolist()
    [[2.0, 4.0], [1.0, 3.0]]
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
    )
    if isinstance(info.spatial_scale, tuple) and len(set(info.spatial_scale)) > 1:
        raise ValueError(
            f"spatial_scale must be one number: {info.spatial_scale} would shear a rotated box"
        )
    features = _operands.input_tensor("x", x, info.layout)
    boxes = _operands.roi_matrix(rois, features.count, True, 5)
    output = jobs.align_output(info, features, boxes, out)
    job = jobs.align_job(info, features, boxes, output, rule="rotated")
    return run_job(job, info.layout, threads)
