cimport cython

from . cimport c_api as c


@cython.no_gc
cdef class Operand:
    cdef Py_buffer view
    cdef c.rp_type type
    cdef readonly object array, dtype
    cdef readonly str name

    cdef int hold(self, array, str name) except -1


@cython.final
@cython.no_gc
cdef class Matrix(Operand):
    cdef c.rp_matrix matrix
    cdef readonly Py_ssize_t rows, columns


cpdef as_array(name, value)
cpdef real_array(name, value)
cpdef in_place(name, value)
cdef int check_output(Operand output, tuple others) except -1
