"""Suppression and overlap. The callers have checked the shapes."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from .._core._scratch cimport Scratch, scratch_of
from . cimport c_overlap as c

import numpy as np


def nms(
    backend, const float[:, ::1] boxes not None,
    const float[::1] scores not None, const int64_t[::1] groups, Py_ssize_t group_count,
    double iou_threshold, float score_threshold, Py_ssize_t max_output, int64_t[::1] leaders=None,
):
    """Return the indices of the kept boxes. Sets `leaders[i]` for each box i in a kept cluster."""
    result = np.empty(min(max_output, boxes.shape[0]), np.int64)
    cdef int64_t[::1] kept = result
    cdef const c.rp_overlap_table *table = c.rp_overlap_for(backend.code)
    cdef c.rp_nms job
    job.boxes, job.scores, job.count = &boxes[0, 0], &scores[0], boxes.shape[0]
    job.iou_threshold, job.score_threshold = iou_threshold, score_threshold
    job.kept, job.max_output, job.group_count = &kept[0], max_output, group_count
    job.groups = job.leaders = NULL
    if groups is not None:
        job.groups = &groups[0]
    if leaders is not None:
        job.leaders = &leaders[0]
    cdef Scratch scratch = scratch_of(c.rp_nms_scratch(&job))
    cdef ptrdiff_t count
    with nogil:
        count = table.nms(&job, scratch.data)
    return result[:count]
