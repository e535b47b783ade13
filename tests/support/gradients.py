"""The gradient of a pooling case, held to the reference."""

import numpy as np
import reference

import roipool_native as rp

from .cases import in_place
from .checks import assert_close, poisoned
from .inputs import random_map
from .layouts import layout_name, shape_in, to_layout


def gradient_runner(rng, case, layout, place=in_place):
    """Return a function that takes the gradient on the current backend and verifies it."""
    argmax = case.answer[1]
    grad = random_map(rng, argmax.shape, case.dtype.name)
    expected = to_layout(reference.roi_pool_backward(grad, case.rois, argmax, case.x.shape), layout)
    inputs = place(to_layout(grad, layout)), place(case.rois), place(to_layout(argmax, layout))
    shape = shape_in(layout, case.x.shape)

    def run():
        out = place(poisoned(shape, case.dtype))
        result = rp.roi_pool_backward(
            *inputs, shape, layout=layout_name(layout), out=out, threads=1
        )
        assert result is out
        assert_close(out, expected, 1e-4, 2**-11 if case.dtype == np.float16 else 0)

    return run
