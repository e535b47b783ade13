"""TensorFlow's crop_and_resize."""

from __future__ import annotations

from .._core import arguments
from .._core.arguments import FLOAT32_MAX
from .._core.types import Array, ArrayLike, DTypeLike, Quant, Rois, Size
from . import _operands, jobs
from .info import DEFAULT_LAYOUT, ROIAlignInfo
from .scheduler import run_job

DEFAULT_FILL: float = arguments.DefaultFloat(0)


def crop_and_resize(
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    *,
    method: str = "bilinear",
    extrapolation_value: float = DEFAULT_FILL,
    layout: str = DEFAULT_LAYOUT,
    out_layout: str | None = None,
    input_quant: Quant | None = None,
    output_quant: Quant | None = None,
    out_dtype: DTypeLike | None = None,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Sample each box on a grid that runs from corner to corner, as TensorFlow does.

    This is also OpenVINO's ``ROIPooling`` with method "bilinear".

    Parameters
    ----------
    x : array_like, shape (N, C, H, W) or as `layout` says
        float32, float16, uint8 or int8: features or an image.
    rois : array_like
        As for `roi_align`, with x first, but in fractions: 0 and 1 are the centres of the first and
        last cell. TensorFlow's boxes have y first. An inverted box is mirrored.
    output_size : int or (int, int)
        Samples as (Ph, Pw). A side of 1 samples the middle of the box.
    method : {"bilinear", "nearest"}
    extrapolation_value : float
        The result off the map: a finite real value, which is quantized like any other. Unless it
        is stated, boxes that are plainly in pixels are refused.
    layout, out_layout, input_quant, output_quant, out_dtype, out, threads
        As for `roi_align`.

    Returns
    -------
    ndarray, shape (K, C, Ph, Pw) or as `out_layout` says

    Examples
    --------
    >>> x = np.float32([[[[1, 2], [3, 4]]]])
    >>> rp.crop_and_resize(x, [[0, 0, 1.5, 1]], (2, 4), extrapolation_value=-1)[0, 0].tolist()
    [[1.0, 1.5, 2.0, -1.0], [3.0, 3.5, 4.0, -1.0]]
    """
    info = ROIAlignInfo(
        output_size=output_size,
        layout=layout,
        out_layout=out_layout,
        input_quant=input_quant,
        output_quant=output_quant,
        out_dtype=out_dtype,
    )
    method = arguments.choice("method", method, ("bilinear", "nearest"))
    fill = arguments.real("extrapolation_value", extrapolation_value, -FLOAT32_MAX, FLOAT32_MAX)
    features = _operands.input_tensor("x", x, info.layout)
    boxes = _operands.roi_matrix(rois, features.count)
    output = jobs.align_output(info, features, boxes, out)
    job = jobs.crop_job(info, features, boxes, output, method, fill)
    if extrapolation_value is DEFAULT_FILL and job.has_boxes_in_cells():
        raise ValueError(
            "rois must be fractions of the map, but they look like pixels: divide x by "
            f"{features.width - 1} and y by {features.height - 1}, or state extrapolation_value "
            "if they do reach that far beyond it"
        )
    return run_job(job, info.layout, threads)
