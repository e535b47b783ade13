# Ctrl-C for a C loop: give it `watch_signals()`, and call `raise_if_interrupted` afterwards.
from .c_api cimport c_bool, rp_interrupt


cdef extern from "Python.h":
    # Declared without `except`, so that a handler's exception stays set.
    int run_signal_handlers "PyErr_CheckSignals"()


cdef inline c_bool signal_handler_raised() noexcept with gil:
    return run_signal_handlers() < 0


cdef inline rp_interrupt watch_signals() noexcept nogil:
    return rp_interrupt(signal_handler_raised, 0, False)


cdef extern from *:
    """#define raise_if_interrupted(interrupt) ((interrupt)->raised ? -1 : 0)"""
    int raise_if_interrupted(const rp_interrupt *interrupt) except -1
