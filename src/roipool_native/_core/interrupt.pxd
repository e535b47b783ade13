# Ctrl-C for a C loop: give it `watch_signals()`, and call `raise_if_interrupted` afterwards.
from cpython.exc cimport PyErr_CheckSignals

from .c_api cimport rp_interrupt


cdef inline int raise_if_stopped() except -1 with gil:
    from roipool_native._core.threads import raise_if_abandoned

    PyErr_CheckSignals()
    raise_if_abandoned()
    return 0


cdef inline rp_interrupt watch_signals() noexcept nogil:
    return rp_interrupt(raise_if_stopped, 0, False)


cdef extern from *:
    """#define raise_if_interrupted(interrupt) ((interrupt)->raised ? -1 : 0)"""
    int raise_if_interrupted(const rp_interrupt *interrupt) except -1
