"""Suppression, overlap and pasted masks. The callers have checked types and shapes."""

cimport cython
from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from .._core._buffers cimport Matrix
from .._core._scratch cimport Scratch, scratch_of
from .._core.c_api cimport rp_interrupt
from .._core.interrupt cimport raise_if_interrupted, watch_signals
from . cimport c_overlap as c
from ._detect cimport loops_of
from .c_detect cimport rp_box_loops

import numpy as np

cdef object empty = np.empty
cdef object INT64 = np.dtype(np.int64), FLOAT32 = np.dtype(np.float32)
cdef dict RULES = {"iou": c.RP_IOU, "rotated": c.RP_ROTATED_IOU, "probiou": c.RP_PROBIOU}
cdef dict FORMATS = {
    "xywh": c.RP_FROM_XYWH, "cxcywh": c.RP_FROM_CXCYWH, "corners": c.RP_FROM_CORNERS
}


@cython.final
@cython.no_gc
cdef class Dense:
    """Holds a dense array's buffer. Reals are float32 or float64, as their size tells."""

    cdef Py_buffer view

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef c.rp_box_rows rows(self) noexcept nogil:
        return c.rp_box_rows(self.view.buf, self.view.itemsize == 8, self.view.shape[0])


cdef Dense dense(array, int flags=0):
    """None gives a null pointer."""
    cdef Dense held = Dense.__new__(Dense)
    if array is not None:
        PyObject_GetBuffer(array, &held.view, PyBUF_C_CONTIGUOUS | flags)
    return held


def to_xyxy(boxes, str box_format):
    corners = empty(boxes.shape, boxes.dtype)
    cdef Dense source = dense(boxes), target = dense(corners)
    c.rp_to_xyxy(source.rows(), <c.rp_row_format><int>FORMATS[box_format], target.view.buf)
    return corners


def mostly_inverted(corners):
    cdef Dense held = dense(corners)
    cdef c.rp_box_rows rows = held.rows()
    return c.rp_mostly_inverted(rows.data, rows.f64, rows.count)


def first_beyond(values, double limit):
    """Return the flat index of the first value that is NaN or over `limit` in size, or -1."""
    cdef Dense held = dense(values)
    cdef Py_ssize_t size = held.view.itemsize
    return c.rp_first_beyond(held.view.buf, size == 8, held.view.len // size, limit)


cdef c.rp_nms nms_job(
    Dense boxes, Dense scores, Dense groups, Py_ssize_t group_count, double iou_threshold,
    double score_threshold, Dense kept,
) noexcept:
    cdef c.rp_nms job
    job.rule, job.count = c.RP_IOU, boxes.view.shape[0]
    job.boxes, job.boxes_f64 = boxes.view.buf, boxes.view.itemsize == 8
    job.scores, job.scores_f64 = scores.view.buf, scores.view.itemsize == 8
    job.groups, job.group_count = <const int64_t *>groups.view.buf, group_count
    job.iou_threshold, job.score_threshold = iou_threshold, score_threshold
    job.kept, job.max_output, job.leaders = <int64_t *>kept.view.buf, kept.view.shape[0], NULL
    return job


cdef first(array, Py_ssize_t count):
    """Return the first elements in memory of their own."""
    return array if count == len(array) else array[:count].copy()


def suppress(
    backend, boxes, scores, groups, Py_ssize_t group_count, double iou_threshold,
    double score_threshold, Py_ssize_t max_output, leaders=None, str rule="iou",
    bint eager_trees=False,
):
    """Return the indices of the kept boxes. Without `scores`, the boxes are in order already."""
    indices = empty(min(max_output, len(boxes)), INT64)
    cdef Dense rows = dense(boxes), values = dense(scores), labels = dense(groups)
    cdef Dense kept = dense(indices), clusters = dense(leaders, PyBUF_WRITABLE)
    cdef c.rp_nms job = nms_job(
        rows, values, labels, group_count, iou_threshold, score_threshold, kept
    )
    job.rule, job.leaders = <c.rp_overlap_rule><int>RULES[rule], <int64_t *>clusters.view.buf
    job.eager_trees = eager_trees
    cdef const rp_box_loops *loops = loops_of(backend)
    cdef Scratch scratch = scratch_of(c.rp_nms_scratch(&job))
    cdef rp_interrupt interrupt = watch_signals()
    cdef ptrdiff_t count
    with nogil:
        count = c.rp_suppress(&job, loops, scratch.data, &interrupt)
    raise_if_interrupted(&interrupt)
    return first(indices, count)


def suppress_softly(
    backend, boxes, scores, groups, Py_ssize_t group_count, double iou_threshold,
    double score_threshold, Py_ssize_t max_output, double sigma, bint eager_trees=False,
):
    """Return the indices and scores of the kept boxes. A `sigma` of 0 means linear decay."""
    indices = empty(min(max_output, len(boxes)), INT64)
    lowered = empty(len(indices), FLOAT32)
    cdef Dense rows = dense(boxes), values = dense(scores), labels = dense(groups)
    cdef Dense kept = dense(indices), kept_scores = dense(lowered)
    cdef c.rp_soft_nms job
    job.nms = nms_job(rows, values, labels, group_count, iou_threshold, score_threshold, kept)
    job.sigma, job.kept_scores = sigma, <float *>kept_scores.view.buf
    job.nms.eager_trees = eager_trees
    cdef const rp_box_loops *loops = loops_of(backend)
    cdef Scratch scratch = scratch_of(c.rp_soft_nms_scratch(&job))
    cdef rp_interrupt interrupt = watch_signals()
    cdef ptrdiff_t count
    with nogil:
        count = c.rp_suppress_softly(&job, loops, scratch.data, &interrupt)
    raise_if_interrupted(&interrupt)
    return first(indices, count), first(lowered, count)


def fill_iou(backend, boxes1, boxes2, out):
    """Fill `out`, which has dense rows. Boxes with five columns are rotated."""
    cdef Dense a = dense(boxes1), b = dense(boxes2)
    cdef Matrix target = Matrix(out, "out")
    cdef float *data = <float *>target.matrix.data
    cdef ptrdiff_t pitch = target.matrix.row_stride // <ptrdiff_t>sizeof(float)
    cdef const rp_box_loops *loops = loops_of(backend)
    with nogil:
        if a.view.shape[1] == 5:
            c.rp_box_iou_rotated(a.rows(), b.rows(), data, pitch)
        else:
            c.rp_box_iou(a.rows(), b.rows(), data, pitch, loops)


@cython.final
@cython.no_gc
cdef class Paster:
    """The settings of one call of `paste_masks`, and its float32 boxes."""

    cdef c.rp_paste job
    cdef Dense boxes

    def __cinit__(
        self, boxes, Py_ssize_t side, Py_ssize_t padding, tuple image_size, tuple quant,
        bint sigmoid, float threshold,
    ):
        self.boxes = dense(boxes)
        self.job.side, self.job.padding = side, padding
        self.job.image[1], self.job.image[0] = image_size
        self.job.scale, self.job.zero = quant
        self.job.sigmoid, self.job.threshold = sigmoid, threshold

    cdef const float *box(self, Py_ssize_t row) noexcept nogil:
        return <const float *>self.boxes.view.buf + 4 * row

    def windows(self):
        """Return each mask's x, y, width and height on the image."""
        result = empty((self.boxes.view.shape[0], 4), INT64)
        cdef Dense held = dense(result)
        cdef Py_ssize_t row
        for row in range(held.view.shape[0]):
            c.rp_paste_window(&self.job, self.box(row), <int64_t *>held.view.buf + 4 * row)
        return result

    def paste(self, Py_ssize_t row, mask, patch):
        """Fill the window of one box. `patch` is uint8, or float32 if the threshold is NaN."""
        cdef Matrix source = Matrix(mask, "masks"), target = Matrix(patch, "patch")
        cdef Scratch scratch = scratch_of(c.rp_paste_scratch(&self.job))
        cdef rp_interrupt interrupt = watch_signals()
        with nogil:
            c.rp_paste_mask(
                &self.job, &source.matrix, self.box(row), &target.matrix, scratch.data, &interrupt
            )
        raise_if_interrupted(&interrupt)
