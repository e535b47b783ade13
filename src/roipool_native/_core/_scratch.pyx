"""The scratch memory of C's jobs. Each thread keeps one buffer, so a warm call allocates none."""

cimport cython
from cpython.object cimport PyObject

from . cimport c_api as c

import mmap
import threading

import numpy as np


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject *)


# A thread keeps no more than this between calls: scratch, and pages for a frame up to 1080p.
cdef size_t MOST_KEPT = 9_000_000, MOST_PAGES_KEPT = 6_500_000

cdef object this_thread = threading.local()


@cython.final
@cython.no_gc
cdef class Scratch:
    def __cinit__(self, unsigned char[::1] memory not None):
        self.memory, self.data, self.size = memory, <char *>&memory[0], memory.shape[0]


cdef Scratch scratch_of(size_t size):
    """Return at least `size` bytes, which are the caller's for as long as it holds the result."""
    cdef Scratch scratch = getattr(this_thread, "scratch", None)
    # A third reference is a job's that is under way, perhaps below a signal handler.
    if scratch is None or scratch.size < size or Py_REFCNT(<PyObject *>scratch) > 2:
        scratch = Scratch(np.empty(size, np.uint8))
        if size <= MOST_KEPT:
            this_thread.scratch = scratch
    c.reuse_scratch(scratch.data, scratch.size)
    return scratch


def pages(size, bint reuse):
    """Return a buffer that takes time and memory only where it is touched.

    It is zero, unless `reuse` lets it hold what an earlier caller wrote, to save the page faults.
    """
    memory = getattr(this_thread, "pages", None) if reuse else None
    if memory is None or len(memory) < size or Py_REFCNT(<PyObject *>memory) > 2:
        try:
            memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        except OSError:
            raise MemoryError(f"there is no room for {size} bytes") from None
        if reuse and size <= MOST_PAGES_KEPT:
            this_thread.pages = memory
    return memory


def reserve_scratch(size_t size):
    """Keep `size` bytes for this thread, however many that is, until `trim_scratch`."""
    this_thread.scratch = scratch_of(size)


def trim_scratch():
    """Free this thread's scratch if it is more than is kept between calls."""
    if scratch_of(0).size > MOST_KEPT:
        del this_thread.scratch


def set_scratch(memory):
    """Make `memory` this thread's scratch, until a job needs more."""
    this_thread.scratch = Scratch(memory)


def scratch_size():
    """Return the bytes of scratch that this thread holds."""
    return scratch_of(0).size
