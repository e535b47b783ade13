# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: auto_pickle=False, cdivision=True
"""The bridge to C: backends, scratch, and one thin wrapper for each entry point."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t, uintptr_t
from libc.string cimport memcpy

cimport c_api as c

from _thread import _local

import numpy as np

from ._types import DEFAULT_C0, FEATURE_TYPES

VERSION = c.RP_VERSION.decode()


@cython.final
cdef class Backend:
    """The kernels for one instruction set."""

    cdef const c.rp_backend *table
    cdef readonly str name


def backends():
    """Return the backends that this CPU can run, by name, fastest first."""
    found = {}
    cdef Backend backend
    while c.rp_backend_at(len(found)):
        backend = Backend()
        backend.table = c.rp_backend_at(len(found))
        backend.name = backend.table.name.decode()
        found[backend.name] = backend
    return found


@cython.final
cdef class Scratch:
    cdef uint8_t[::1] memory

    def __cinit__(self, uint8_t[::1] memory not None):
        self.memory = memory


cdef object this_thread = _local()


def set_scratch(memory):
    """Make `memory` this thread's scratch, until a job needs more."""
    this_thread.scratch = Scratch(memory)


def scratch_size():
    """Return the bytes of scratch that this thread holds."""
    return scratch_of(0).memory.shape[0]


cdef Scratch scratch_of(size_t size):
    cdef Scratch scratch = getattr(this_thread, "scratch", None)
    if scratch is None or <size_t>scratch.memory.shape[0] < size:
        scratch = this_thread.scratch = Scratch(np.empty(size, np.uint8))
    c.reuse_scratch(&scratch.memory[0], scratch.memory.shape[0])
    return scratch


include "arrays.pxi"
include "operands.pxi"
include "pooling.pxi"
include "boxes.pxi"
