from . cimport c_detect as c


cdef tuple run_selection(backend, const c.rp_selection *job, bint with_logits)
