cimport cython


@cython.final
@cython.no_gc
cdef class Scratch:
    cdef char *data
    cdef size_t size
    cdef unsigned char[::1] memory


cdef Scratch scratch_of(size_t size)
