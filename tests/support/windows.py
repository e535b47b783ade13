"""Checking that a run fills its window and nothing else."""

import numpy as np

from .checks import assert_close, poisoned, untouched
from .layouts import to_nchw


def check_window(case, kernel, window, out_layout, out, argmax=None):
    """Run one window of a kernel configured for `case`, whose channels need no padding."""
    targets = [(out, *case.expected)] + ([] if argmax is None else [(argmax, case.answer[1])])
    for array, *_ in targets:
        array[...] = poisoned(1, array.dtype)
    kernel.run(window)
    inside = np.zeros(case.answer[0].shape[:2], bool)
    inside[window.rois.start : window.rois.stop, window.channels.start : window.channels.stop] = (
        True
    )
    for array, expected, *tolerance in targets:
        result = to_nchw(array, out_layout)
        assert_close(result[inside], expected[inside], *tolerance, note=str(window))
        assert untouched(result[~inside]), window
