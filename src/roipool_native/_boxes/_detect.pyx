"""Priors, decoding and score selection. The callers have checked the shapes."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from .._core._buffers cimport Matrix
from .._core._scratch cimport Scratch, scratch_of
from . cimport c_detect as c

import numpy as np

cdef dict ACTIVATIONS = {None: c.RP_IDENTITY, "sigmoid": c.RP_SIGMOID, "softmax": c.RP_SOFTMAX}

cdef dict BOX_FORMS = {
    "xyxy": c.RP_XYXY, "xywh": c.RP_XYWH, "cxcywh": c.RP_CXCYWH,
    "exp": c.RP_EXP, "linear": c.RP_LINEAR,
}

cdef enum:
    USUAL_CANDIDATES = 8192


def prior_boxes(
    tuple cells, const float[:, ::1] shapes not None, tuple image, tuple step, float offset,
    bint clip, float[:, ::1] boxes not None,
):
    """Fill `boxes`. `shapes` has rows of (width, height); the pairs are (height, width)."""
    cdef c.rp_prior_grid grid
    grid.rows, grid.columns = cells
    grid.shapes, grid.shape_count = &shapes[0, 0], shapes.shape[0]
    grid.image[1], grid.image[0] = image
    grid.step[1], grid.step[0] = step
    grid.offset, grid.clip = offset, clip
    with nogil:
        c.rp_prior_boxes(&grid, &boxes[0, 0])


def decode_boxes(
    Matrix values not None, const int64_t[::1] rows, tuple quant, str form, bint y_first,
    const float[:, ::1] priors, const float[:, ::1] variances,
):
    """Return the corners of some rows, or of all. `variances` has one row, or one a prior."""
    cdef c.rp_coding coding
    coding.values, coding.y_first = values.matrix, y_first
    coding.form = <c.rp_box_form><int>BOX_FORMS[form]
    coding.scale, coding.zero = quant
    if priors is not None:
        coding.priors, coding.variances = &priors[0, 0], &variances[0, 0]
        coding.variance_step = 0 if variances.shape[0] == 1 else 4
    cdef const int64_t *chosen = NULL
    if rows is not None:
        chosen = &rows[0]
    result = np.empty((values.rows if rows is None else rows.shape[0], 4), np.float32)
    cdef float[:, ::1] boxes = result
    with nogil:
        c.rp_decode_boxes(&coding, chosen, boxes.shape[0], &boxes[0, 0])
    return result


def select(
    backend, Matrix scores not None, tuple quant, activation, float threshold,
    Py_ssize_t background, bint multi_label, Py_ssize_t limit,
):
    """Return the anchors, classes and scores of the best candidates, by falling score."""
    cdef const c.rp_scan_table *table = c.rp_scan_for(backend.code)
    cdef c.rp_selection job
    job.scores, job.threshold = scores.matrix, threshold
    job.activation = <c.rp_activation><int>ACTIVATIONS[activation]
    job.scale, job.zero = quant
    job.background, job.multi_label = background, multi_label
    cdef ptrdiff_t capacity = -1, count = min(USUAL_CANDIDATES, scores.rows * scores.columns)
    cdef Scratch scratch
    while count > capacity:
        capacity = max(count, 2 * capacity)
        scratch = scratch_of(c.rp_select_scratch(&job, capacity))
        with nogil:
            count = table.select(&job, capacity, scratch.data)

    count = min(count, limit)
    result = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.float32)
    cdef int64_t[::1] anchors = result[0], classes = result[1]
    cdef float[::1] values = result[2]
    c.rp_read_candidates(&job, scratch.data, count, &anchors[0], &classes[0], &values[0])
    return result
