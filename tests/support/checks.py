"""Comparisons, and buffers that show whether they were written."""

import contextlib
import tracemalloc

import numpy as np
import pytest

import roipool_native as rp

# A byte that makes a large number in every type: 1.3e36 in float32, 61280 in float16.
POISON = 0x7B


def poisoned(shape, dtype=np.float32):
    dtype = np.dtype(dtype)
    return (
        np.full(int(np.prod(shape)) * dtype.itemsize, POISON, np.uint8).view(dtype).reshape(shape)
    )


def untouched(array):
    """Tell whether every element still holds what `poisoned` put there."""
    return bool((array == poisoned(1, array.dtype)).all())


def assert_close(actual, expected, atol=0.0, rtol=0.0, note=""):
    """Compare shapes and values. With no tolerance, that is equality by value."""
    __tracebackhide__ = True
    note = f"{note} on {rp.backend()}"
    assert actual.shape == expected.shape, note
    if atol == rtol == 0:
        if not np.array_equal(actual, expected):
            np.testing.assert_array_equal(actual, expected, note)
        return
    actual = actual.astype(np.promote_types(expected.dtype, np.float32), copy=False)
    if not (abs(actual - expected) <= (atol + rtol * abs(expected) if rtol else atol)).all():
        np.testing.assert_allclose(actual, expected, rtol, atol, equal_nan=False, err_msg=note)


@contextlib.contextmanager
def refused(error, pattern, *outputs):
    """Expect an error whose message matches `pattern`, raised before anything is written."""
    with pytest.raises(error, match=pattern):
        yield
    assert all(map(untouched, outputs))


def peak_allocation(call):
    """Return the most bytes that Python and NumPy held at once for `call`."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
