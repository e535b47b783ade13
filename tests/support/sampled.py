"""Jobs of RoIAlign's maxima, rotated RoIAlign, crop_and_resize and the gradient, with answers."""

import numpy as np
from reference import sampled
from reference.numbers import dequantize, quantize

import roipool_native as rp

from .cases import in_place
from .checks import assert_close, poisoned
from .inputs import awkward_rois
from .layouts import layout_name, shape_in, to_layout

# Each kind of job, as its function and the keywords that make it so.
KINDS = {
    "max": ("roi_align", {"reduce": "max"}),
    "onnx_max": ("roi_align", {"reduce": "onnx_max"}),
    "rotated": ("roi_align_rotated", {}),
    "bilinear": ("crop_and_resize", {"extrapolation_value": -1.5}),
    "nearest": ("crop_and_resize", {"method": "nearest", "extrapolation_value": 0.75}),
}
CROPS = ("bilinear", "nearest")
SAMPLED = ("max", "onnx_max", "rotated")


def as_kind(rng, kind, rois, shape):
    """Turn rows of (image, x1, y1, x2, y2), in cells of an NCHW map, into what `kind` takes."""
    rois = np.float32(rois)
    if kind in CROPS:
        return rois / np.float32([1, *np.maximum(np.subtract(shape[:1:-1], 1), 1).tolist() * 2])
    if kind != "rotated":
        return rois
    near, far, angles = rois[:, 1:3], rois[:, 3:], rng.uniform(-7, 7, len(rois))
    return np.float32(np.column_stack([rois[:, 0], (near + far) / 2, far - near, angles]))


def rois_for(rng, kind, shape, count=4):
    return as_kind(rng, kind, awkward_rois(rng, shape, count), shape)


def runner(kind, x, rois, size, input_quant=None, output_quant=None, out_dtype=None, **params):
    """Return a function that runs a job on NCHW `x`, in any layouts, and verifies the result."""
    name, keywords = KINDS[kind]
    params = {**keywords, **params}
    dtype = np.dtype(out_dtype or x.dtype)
    values = dequantize(x, input_quant)
    exact = getattr(sampled, name)(values, rois, size, **params)
    expected, atol = exact, 1e-5 * max(abs(values).max(), abs(exact).max(initial=0))
    if dtype.kind != "f":
        expected, atol = quantize(exact, dtype, output_quant or input_quant).astype(float), 1
    params.update(input_quant=input_quant, output_quant=output_quant, out_dtype=out_dtype)

    def run(layout="NCHW", out_layout=None, place=in_place, threads=1):
        out_layout = out_layout or layout
        out = place(poisoned(shape_in(out_layout, exact.shape), dtype))
        names = {"layout": layout_name(layout), "out_layout": layout_name(out_layout)}
        arguments = place(to_layout(x, layout)), place(rois), size
        assert getattr(rp, name)(*arguments, out=out, threads=threads, **names, **params) is out
        real = to_layout(np.ones(exact.shape, bool), out_layout)
        rtol = 2**-11 if dtype == np.float16 else 0
        note = f"{kind} {layout} {out_layout}"
        assert_close(out[real], to_layout(expected, out_layout)[real], atol + 1e-7, rtol, note)
        return out

    return run


def backward_runner(grad, rois, shape, *params):
    """As `runner`, for the gradient of RoIAlign."""
    expected = sampled.roi_align_backward(grad, rois, shape, *params)
    atol = 1e-5 * sampled.roi_align_backward(abs(grad), rois, shape, *params).max() + 1e-7

    def run(layout="NCHW", place=in_place, threads=1):
        out = place(poisoned(shape_in(layout, shape), grad.dtype))
        arguments = place(to_layout(grad, layout)), place(rois), out.shape, *params
        keywords = {"layout": layout_name(layout), "out": out, "threads": threads}
        assert rp.roi_align_backward(*arguments, **keywords) is out
        rtol = 2**-11 if grad.dtype == np.float16 else 0
        assert_close(out, to_layout(expected, layout), atol, rtol, str(layout))
        return out

    return run
