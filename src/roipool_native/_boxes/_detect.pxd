from . cimport c_detect as c


cdef const c.rp_box_loops *loops_of(backend) except NULL
cdef tuple run_selection(backend, const c.rp_selection *job, bint with_ranks)
