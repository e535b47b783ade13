"""Arrays at chosen places in memory."""

import ctypes
import functools
import mmap
import sys

import numpy as np
import pytest

from roipool_native._core import _scratch

from .cases import on_every_backend

PAGE = mmap.PAGESIZE
PROT_NONE = 0
MAP_NORESERVE = 0x4000

_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def lazy_zeros(shape, dtype):
    """Return page-aligned zeros that take memory only where they are written."""
    size = int(np.prod(shape, dtype=np.int64)) * np.dtype(dtype).itemsize
    if size > sys.maxsize:
        pytest.skip("a 32-bit process cannot address an array this large")
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE)
    return np.frombuffer(pages, dtype).reshape(shape)


def _copy_into(memory, start, array):
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def guarded(array, end):
    """Return a copy whose "first" or "last" byte is flush against an unreadable page."""
    size = -(-array.nbytes // PAGE) * PAGE
    memory = lazy_zeros(size + 2 * PAGE, np.uint8)
    for offset in (0, PAGE + size):
        assert _mprotect(memory.ctypes.data + offset, PAGE, PROT_NONE) == 0
    return _copy_into(memory, PAGE if end == "first" else PAGE + size - array.nbytes, array)


def shifted(array, offset):
    """Return a copy that starts `offset` bytes after a 64-byte boundary."""
    memory = np.empty(array.nbytes + 64 + offset, np.uint8)
    return _copy_into(memory, -memory.ctypes.data % 64 + offset, array)


def drop_scratch():
    _scratch.set_scratch(np.empty(0, np.uint8))


def scratch_needed(run):
    """Return the bytes of scratch that `run` takes on this thread."""
    drop_scratch()
    run()
    return _scratch.scratch_size()


def run_with_guarded_scratch(run, end):
    """Call `run` again in exactly the scratch that it takes, guarded and full of NaN."""
    size = scratch_needed(run)
    _scratch.set_scratch(guarded(np.full(size, 0xFF, np.uint8), end))
    run()
    assert _scratch.scratch_size() == size
    drop_scratch()


class Guards:
    """Puts one end of every array, and of the scratch, against an unreadable page."""

    def __init__(self, end):
        self.end = end
        self.place = functools.partial(guarded, end=end)

    def check(self, run):
        on_every_backend(lambda: run_with_guarded_scratch(run, self.end))
