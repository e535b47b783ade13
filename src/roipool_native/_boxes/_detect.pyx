"""Priors, score selection and decoding. The callers have checked the shapes."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t
from libc.string cimport memset

from .._core._buffers cimport Matrix, Operand
from .._core._scratch cimport Scratch, scratch_of
from .._core.c_api cimport RP_F64, rp_backend, rp_interrupt
from .._core.interrupt cimport raise_if_interrupted, watch_signals
from . cimport c_detect as c

import numpy as np

LARGEST_PROBABILITY = c.RP_LARGEST_PROBABILITY

cdef dict ACTIVATIONS = {None: c.RP_IDENTITY, "sigmoid": c.RP_SIGMOID, "softmax": c.RP_SOFTMAX}

# Each name's form, and whether it gives y before x.
cdef dict BOX_FORMS = {
    "xyxy": (c.RP_XYXY, False), "yxyx": (c.RP_XYXY, True), "corners": (c.RP_CORNERS, False),
    "xywh": (c.RP_XYWH, False), "cxcywh": (c.RP_CXCYWH, False), "cycxhw": (c.RP_CXCYWH, True),
    "exp": (c.RP_EXP, False), "linear": (c.RP_LINEAR, False),
}

cdef enum:
    # The room for candidates that a selection tries first.
    LEAST_ROOM = 1024
    MOST_ROOM = 65536
    SAMPLED_SCORES = 64
    SAMPLED_BOXES = 16
    CANDIDATES_AT_ONCE = 1 << 18  # between two looks for Ctrl-C

cdef object empty = np.empty
cdef object INT64 = np.dtype(np.int64)
cdef object FLOAT32 = np.dtype(np.float32), FLOAT64 = np.dtype(np.float64)


cdef const c.rp_box_loops *loops_of(backend) except NULL:
    """Other modules get the loops from here, so that the wheel holds one copy of them."""
    return c.rp_box_loops_for(<rp_backend><int>backend.code)


cdef char *data_of(array) except? NULL:
    """The memory of a dense array that only we hold. A typed memoryview costs seven times more."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef char *data = <char *>view.buf
    PyBuffer_Release(&view)
    return data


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


@cython.final
@cython.no_gc
cdef class AnchorValues(Operand):
    """An output with axes (anchors, values), (anchors, slots, values), or (rows, columns, slots,
    values), and its quant."""

    cdef c.rp_anchor_values values
    cdef Py_ssize_t rows, columns, slots, width

    def __cinit__(self, array, str name, tuple quant):
        self.hold(array, name)
        cdef int last = self.view.ndim - 1, column = last == 3
        self.values.data, self.values.type = <const char *>self.view.buf, self.type
        self.values.scale, self.values.zero = quant
        self.rows = self.slots = 1
        if last == 3:
            self.rows, self.values.row_stride = self.view.shape[0], self.view.strides[0]
        if last >= 2:
            self.slots = self.view.shape[last - 1]
            self.values.slot_stride = self.view.strides[last - 1]
        self.columns, self.values.column_stride = self.view.shape[column], self.view.strides[column]
        self.width, self.values.value_stride = self.view.shape[last], self.view.strides[last]

    def improbable_value(self, double slack):
        """Return one of a table's first values that is `slack` outside [0, 1], or None.

        Exactly -1, and anything below -1000, are how rows are marked as padding or masked.
        """
        cdef const char *p
        cdef double value
        cdef Py_ssize_t i
        for i in range(min(SAMPLED_SCORES, self.columns * self.width)):
            p = self.values.data + i // self.width * self.values.column_stride
            value = c.real_value(&self.values, p + i % self.width * self.values.value_stride)
            if value > 1 + slack or -1000 < value < -slack and value != -1:
                return value
        return None


def select(
    backend, AnchorValues scores not None, activation, double threshold,
    const double[::1] class_thresholds, Py_ssize_t background, bint multi_label, Py_ssize_t limit,
    bint with_ranks=False,
):
    """Return the anchors, classes and scores of the best candidates, by falling score.

    With `with_ranks`, what they were ordered by follows as float64: for a sigmoid, their logits.
    """
    cdef c.rp_level level
    cdef c.rp_selection job
    memset(&level, 0, sizeof(level))
    memset(&job, 0, sizeof(job))
    level.rows, level.columns, level.slots = scores.rows, scores.columns, scores.slots
    level.scores = scores.values
    job.levels, job.level_count, job.classes = &level, 1, scores.width
    job.activation = <c.rp_activation><int>ACTIVATIONS[activation]
    job.threshold, job.background, job.limit = threshold, background, limit
    job.multi_label, job.rank_by_logit = multi_label, True
    if class_thresholds is not None:
        job.class_thresholds = &class_thresholds[0]
    return run_selection(backend, &job, with_ranks)


cdef tuple run_selection(backend, const c.rp_selection *job, bint with_ranks):
    """Return what `select` does, for any job."""
    cdef const c.rp_box_loops *loops = loops_of(backend)
    cdef rp_interrupt interrupt = watch_signals()
    cdef int64_t scores = 0
    for level in job.levels[:job.level_count]:
        scores += <int64_t>level.rows * level.columns * level.slots * job.classes
    cdef ptrdiff_t capacity = -1, count = max(LEAST_ROOM, 2 * min(job.limit, MOST_ROOM // 2))
    count = <ptrdiff_t>min(<int64_t>count, scores)
    cdef Scratch scratch = None
    while count > capacity:
        capacity, scratch = count, None
        scratch = scratch_of(c.rp_select_scratch(job, capacity))
        with nogil:
            count = c.rp_select(job, loops, capacity, scratch.data, &interrupt)
        raise_if_interrupted(&interrupt)

    result = empty(count, INT64), empty(count, INT64), empty(count, FLOAT32)
    if with_ranks:
        result += (empty(count, FLOAT64),)
    cdef char *data[4]
    data[3] = NULL
    cdef Py_ssize_t i
    for i in range(len(result)):
        data[i] = data_of(result[i])
    i = 0
    while i < count:
        with nogil:
            c.rp_read_candidates(
                job, capacity, scratch.data, i, min(i + CANDIDATES_AT_ONCE, count),
                <int64_t *>data[0], <int64_t *>data[1], <float *>data[2], <double *>data[3],
            )
        i += CANDIDATES_AT_ONCE
        PyErr_CheckSignals()
    return result


@cython.final
cdef class BoxCounts:
    """How many of some boxes are upright or inverted, and how many of the upright ones have their
    centre near enough to the origin to be in fractions of an image."""

    cdef c.rp_box_counts counts

    @property
    def by_orientation(self):
        return self.counts.upright, self.counts.inverted

    @property
    def by_distance(self):
        return self.counts.near, self.counts.far


@cython.final
cdef class Coding:
    """An output that holds boxes, and the way from its values to corners.

    With `by_class`, its slots are classes, of which `missing_class` has none.
    """

    cdef c.rp_coding coding
    cdef AnchorValues values
    cdef Matrix priors, variances
    cdef bint in_float64

    def __cinit__(
        self, AnchorValues values not None, str form, bint y_first=False, bint by_class=False,
        Py_ssize_t missing_class=PY_SSIZE_T_MAX,
    ):
        self.values, self.coding.values = values, values.values
        self.coding.rows, self.coding.columns = values.rows, values.columns
        self.coding.slots = values.slots
        self.coding.by_class, self.coding.missing_class = by_class, missing_class
        code, swapped = BOX_FORMS[form]
        self.coding.form, self.coding.y_first = <c.rp_box_form><int>code, y_first or swapped
        self.in_float64 = values.type == RP_F64

    def set_priors(self, priors, str form, variances):
        """Give deltas their priors, and variances in one row or in one for each prior."""
        self.priors, self.variances = Matrix(priors, "priors"), Matrix(variances, "variances")
        self.coding.priors, self.coding.variances = self.priors.matrix, self.variances.matrix
        if self.variances.rows == 1:
            self.coding.variances.row_stride = 0
        code, self.coding.prior_y_first = BOX_FORMS[form]
        self.coding.prior_form = <c.rp_box_form><int>code
        self.in_float64 |= self.priors.type == RP_F64

    def set_finish(self, tuple gain, tuple extent, double min_size):
        """Have boxes scaled, clipped unless `extent` is zero, and made NaN if they are dropped.
        The pairs are (height, width)."""
        self.coding.finishes, self.coding.min_size = True, min_size
        self.coding.gain[1], self.coding.gain[0] = gain
        self.coding.extent[1], self.coding.extent[0] = extent

    def decode(self, anchors, classes, BoxCounts counts=None):
        """Return the corners of some candidates, in float64 if deltas or priors are.

        `anchors` and `classes` are dense int64 arrays of valid indices.
        """
        cdef Py_ssize_t start = 0, count, total = len(anchors)
        cdef Py_ssize_t box_bytes = 4 * (sizeof(double) if self.in_float64 else sizeof(float))
        result = empty((total, 4), FLOAT64 if self.in_float64 else FLOAT32)
        cdef char *boxes = data_of(result)
        cdef const int64_t *rows = <int64_t *>data_of(anchors)
        cdef const int64_t *labels = <int64_t *>data_of(classes)
        if counts is None:
            counts = BoxCounts()
        while start < total:
            count = min(total - start, CANDIDATES_AT_ONCE)
            with nogil:
                c.rp_decode_boxes(
                    &self.coding, rows + start, labels + start, count, self.in_float64,
                    boxes + start * box_bytes, &counts.counts,
                )
            start += count
            PyErr_CheckSignals()
        return result

    def sample(self):
        """Count a few boxes from all over a table."""
        cdef int64_t anchors[SAMPLED_BOXES]
        cdef int64_t classes[SAMPLED_BOXES]
        cdef double boxes[4 * SAMPLED_BOXES]
        cdef int64_t i, total = self.coding.columns, count = min(SAMPLED_BOXES, total)
        for i in range(count):
            anchors[i], classes[i] = (2 * i + 1) * total // (2 * count), 0
        cdef BoxCounts counts = BoxCounts()
        c.rp_decode_boxes(
            &self.coding, anchors, classes, count, self.in_float64, boxes, &counts.counts
        )
        return counts
