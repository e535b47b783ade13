"""One call of a region operator, held to the reference in any layout and on every backend."""

import os
from functools import cached_property

import numpy as np
import reference
from reference.numbers import pair

import roipool_native as rp
from roipool_native._core import backends

from .checks import assert_close, poisoned
from .inputs import BYTES, awkward_rois, random_map, random_quant
from .layouts import channels_in, layout_name, shape_in, to_layout, to_nchw

# A run that repeats another on an emulated CPU names the backends that are worth repeating.
BACKENDS = os.environ.get("ROIPOOL_TEST_BACKENDS", "").split() or rp.available_backends()
TIERS = [tier for tier in backends.TIERS if tier.name in BACKENDS]
assert {tier.name for tier in TIERS} == set(BACKENDS), f"this CPU cannot run all of {BACKENDS}"
KERNELS = {
    "roi_pool": (rp.ROIPoolingKernel, rp.ROIPoolingInfo),
    "roi_align": (rp.ROIAlignKernel, rp.ROIAlignInfo),
}
POSITION_SENSITIVE = ("ps_roi_pool", "ps_roi_align")
STORAGE = ("input_quant", "output_quant", "out_dtype")


def in_place(array):
    return array


class Case:
    """The operator named `op` on NCHW `x`, or on a list of maps, with its keyword arguments.

    `answer` is the reference's real-valued result and argmax, where another case has them.
    """

    def __init__(self, op, x, rois, answer=None, **params):
        self.op, self.x, self.rois, self.params = op, x, rois, params
        self.maps = x if isinstance(x, list) else [x]
        self.dtype = np.dtype(params.get("out_dtype") or self.maps[0].dtype)
        stored = self.maps[0].dtype
        if stored.kind == "i" or (stored.kind == "u" and params.get("output_quant")):
            params["input_quant"] = params.get("input_quant") or (1, 0)  # these may not go without
        if answer is not None:
            self.answer = answer

    @cached_property
    def real_maps(self):
        quant = self.params.get("input_quant")
        quants = quant if np.ndim(quant) == 2 else [quant] * len(self.maps)
        return list(map(reference.dequantize, self.maps, quants))

    @cached_property
    def answer(self):
        geometry = {name: value for name, value in self.params.items() if name not in STORAGE}
        x = self.real_maps if isinstance(self.x, list) else self.real_maps[0]
        result = getattr(reference, self.op)(x, self.rois, **geometry)
        values, argmax = result if self.op == "roi_pool" else (result, None)
        return np.ascontiguousarray(values, np.float32), argmax

    @cached_property
    def expected(self):
        """The values to compare with, and the absolute and relative tolerance."""
        values = self.answer[0]
        if self.op != "roi_pool" and self.dtype.kind == "f":
            largest = max(float(max(x.max(), -x.min())) for x in self.real_maps)
            return values, 1e-5 * largest, 2**-11 if self.dtype == np.float16 else 0
        quant = self.params.get("output_quant") or self.params.get("input_quant")
        return reference.quantize(values, self.dtype, quant), int(self.op != "roi_pool"), 0

    def repeated(self, size):
        """Return the case with its boxes repeated until the float32 answer exceeds `size` bytes."""
        repeats = size // self.answer[0].nbytes + 1
        answer = [a if a is None else np.tile(a, (repeats, 1, 1, 1)) for a in self.answer]
        return Case(self.op, self.x, np.tile(self.rois, (repeats, 1)), answer, **self.params)

    def empty_output(self, layout, out_layout, dtype=None):
        size = pair(self.params["output_size"])
        channels = channels_in(layout, self.maps[0].shape[1])
        if self.op in POSITION_SENSITIVE:
            channels //= size[0] * size[1]
        return poisoned(
            shape_in(out_layout, (len(self.rois), channels, *size)), dtype or self.dtype
        )

    def keywords(self, layout, out_layout):
        names = {"layout": layout_name(layout)}
        if self.op not in POSITION_SENSITIVE:
            names["out_layout"] = layout_name(out_layout)
        return self.params | names

    def verify(self, out, out_layout="NCHW", argmax=None, note=""):
        """Hold a result to the reference, leaving out any padding."""
        values, atol, rtol = self.expected
        note = f"{self.op} {self.maps[0].dtype} {self.maps[0].shape} {self.params} {note}"
        assert out.dtype == self.dtype, note
        assert_close(to_nchw(out, out_layout)[:, : values.shape[1]], values, atol, rtol, note)
        if argmax is not None:
            assert argmax.dtype == np.int32
            assert_close(
                to_nchw(argmax, out_layout)[:, : values.shape[1]], self.answer[1], note=note
            )

    def runner(self, layout="NCHW", out_layout=None, place=in_place, threads=1, **extra):
        """Return a function that calls the operator on the current backend and verifies it.

        `place` chooses where in memory each array lies.
        """
        out_layout = out_layout or layout
        maps = [place(to_layout(x, layout)) for x in self.maps]
        x, rois = maps if isinstance(self.x, list) else maps[0], place(self.rois)
        keywords = self.keywords(layout, out_layout) | extra

        def run():
            out = place(self.empty_output(layout, out_layout))
            result = getattr(rp, self.op)(x, rois, out=out, threads=threads, **keywords)
            result, argmax = result if extra.get("return_argmax") else (result, None)
            assert result is out
            self.verify(out, out_layout, argmax, f"{layout} to {out_layout}")

        return run

    def check(self, *args, **kwargs):
        """Verify the operator on every backend. Takes what `runner` takes."""
        on_every_backend(self.runner(*args, **kwargs))

    def configured(self, layout="NCHW", out_layout=None, place=in_place, argmax=False):
        """Return a configured kernel, its poisoned output, and its argmax or None."""
        out_layout = out_layout or layout
        kernel_type, info_type = KERNELS[self.op]
        out = place(self.empty_output(layout, out_layout))
        extra = {"argmax": place(self.empty_output(layout, out_layout, "int32"))} if argmax else {}
        info = info_type(**self.keywords(layout, out_layout))
        kernel = kernel_type()
        kernel.configure(place(to_layout(self.x, layout)), place(self.rois), out, info, **extra)
        return kernel, out, extra.get("argmax")


def on_every_backend(run):
    for tier in TIERS:
        with backends.use_tier(tier):
            run()


def small_case(rng, op, dtype="float32", channels=19, size=(9, 11), count=6, **params):
    """Return a case on two small images with awkward boxes, and distinct quants for 8-bit types."""
    params = {"output_size": (3, 2)} | params
    if op == "roi_pool":
        params.setdefault("mode", "caffe")
    if op in POSITION_SENSITIVE:
        channels *= int(np.prod(pair(params["output_size"])))
    if dtype in BYTES:
        params.setdefault("input_quant", random_quant(rng, dtype))
        if "out_dtype" not in params:
            params.setdefault("output_quant", random_quant(rng, dtype))
    shape = (2, channels, *size)
    x = random_map(rng, shape, dtype)
    if op == "multiscale_roi_align":
        x = [x, random_map(rng, (2, channels, size[0] // 2 + 1, size[1] // 2 + 1), dtype)]
        params = {"spatial_scales": [0.5, 0.25], "canonical_scale": 37} | params
    else:
        params.setdefault("spatial_scale", 0.5)
    return Case(op, x, awkward_rois(rng, shape, count, params.get("spatial_scale", 0.5)), **params)
