"""A head's outputs, as C sees them.

The arrays that `Outputs` makes go back to its other methods unchecked.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t

from .._boxes cimport c_detect as s
from .._boxes._detect cimport run_selection
from .._core._buffers cimport Operand
from .._core._scratch cimport Scratch, scratch_of
from .._core.c_api cimport rp_backend, rp_interrupt
from .._core.interrupt cimport raise_if_interrupted, watch_signals
from . cimport c_api as c

import numpy as np

MAX_LEVELS = c.RP_MAX_HEAD_LEVELS
MAX_BINS = c.RP_MAX_SIDE_BINS

cdef object empty = np.empty, ndarray = np.ndarray
cdef object BOOL = np.dtype(bool), FLOAT32 = np.dtype(np.float32), INT64 = np.dtype(np.int64)

cdef dict ACTIVATIONS = {None: s.RP_IDENTITY, "sigmoid": s.RP_SIGMOID, "softmax": s.RP_SOFTMAX}
cdef dict BOX_RULES = {
    "cxcywh": c.RP_HEAD_CXCYWH, "xyxy": c.RP_HEAD_XYXY, "anchor": c.RP_HEAD_ANCHOR,
    "exp": c.RP_HEAD_EXP, "sides": c.RP_HEAD_SIDES, "prior": c.RP_HEAD_PRIOR,
}
cdef dict POINT_RULES = {
    None: c.RP_POINTS_DECODED, "decoded": c.RP_POINTS_DECODED, "cell": c.RP_POINTS_FROM_CELL,
    "prior": c.RP_POINTS_FROM_PRIOR,
}

cdef tuple CONTENTS = ("scores", "objectness", "boxes", "labels", "extras", "prototypes")

cdef enum:
    SCORES, OBJECTNESS, BOXES, LABELS, EXTRAS, PROTOTYPES, CONTENT_COUNT

cdef enum:
    FIRST_VALUE, FIRST_ANCHOR, ROW, COLUMN, SLOT, VALUE, POINT, STEP_COUNT


# A `Source` of binding.py.
cdef struct Source:
    bint present
    int array, zero
    float scale
    int axes[STEP_COUNT]
    ptrdiff_t multiples[STEP_COUNT]


cdef void *address(array) except? NULL:
    """Of a dense array that the caller holds. A typed memoryview costs ten times as much."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void *data = view.buf
    PyBuffer_Release(&view)
    return data


@cython.final
cdef class Pipeline:
    """What stays the same from one call to the next. Nothing changes it, so threads share it."""

    cdef list shapes, dtypes, tables
    cdef s.rp_selection selection
    cdef c.rp_head head
    cdef c.rp_head_masks masks
    cdef s.rp_level grids[c.RP_MAX_HEAD_LEVELS]
    cdef c.rp_head_level levels[c.RP_MAX_HEAD_LEVELS]
    cdef Source sources[c.RP_MAX_HEAD_LEVELS][CONTENT_COUNT]

    def __cinit__(
        self, list shapes, list dtypes, list levels, rules, input_size, prototype_shape,
        double threshold, bint multi_label,
    ):
        self.shapes, self.dtypes, self.tables = shapes, dtypes, levels
        for index, bound in enumerate(levels):
            self.bind_level(index, bound)

        cdef s.rp_selection *selection = &self.selection
        selection.level_count, selection.classes = len(levels), rules.columns
        selection.activation = <s.rp_activation><int>ACTIVATIONS[rules.activation]
        selection.background, selection.geometric_mean = rules.background, rules.geometric_mean
        selection.threshold, selection.multi_label = threshold, multi_label
        selection.limit = PY_SSIZE_T_MAX

        cdef c.rp_head *head = &self.head
        head.unit[1], head.unit[0] = input_size if rules.normalized else (1, 1)
        head.box_rule = <c.rp_head_boxes><int>BOX_RULES[rules.boxes]
        head.box_logits = rules.activation is not None
        head.bins, head.offset = rules.bins, rules.offset
        if rules.angle:
            head.rotated = True
            head.angle_logit, head.angle_zero, head.angle_gain = rules.angle
        head.point_rule = <c.rp_head_points><int>POINT_RULES[rules.points]
        head.points, head.point_size = rules.point_shape
        head.point_gain, head.point_offset = rules.point_coding

        self.masks.channels, self.masks.map_size[1], self.masks.map_size[0] = prototype_shape
        self.masks.input_size[1], self.masks.input_size[0] = input_size

    def hold(self, arrays):
        """Return `Outputs`, or None unless these are ndarrays of the planned shapes and types."""
        cdef list operands = []
        cdef Operand operand
        cdef tuple shape
        cdef Py_ssize_t index, axis
        if len(arrays) != len(self.shapes):
            return None
        for index in range(len(self.shapes)):
            array, shape = arrays[index], self.shapes[index]
            if type(array) is not ndarray or array.dtype != self.dtypes[index]:
                return None
            operand = Operand.__new__(Operand)
            operand.hold(array, "outputs")
            if operand.view.ndim != len(shape):
                return None
            for axis in range(len(shape)):
                if operand.view.shape[axis] != <Py_ssize_t>shape[axis]:
                    return None
            operands.append(operand)
        return Outputs.__new__(Outputs, self, operands)

    cdef int bind_level(self, int index, bound) except -1:
        cdef s.rp_level *grid = &self.grids[index]
        cdef c.rp_head_level *level = &self.levels[index]
        cdef Source *source
        cdef int content, step
        level.stride, grid.rows, grid.columns, grid.slots = bound.level
        level.anchor_sizes = <float *>address(bound.anchor_sizes)
        level.exponentials = <float *>address(bound.exponentials)
        for content in range(CONTENT_COUNT):
            found, source = bound.sources.get(CONTENTS[content]), &self.sources[index][content]
            if found is not None:
                source.present, source.array = True, found.array
                source.scale, source.zero = found.quant
                for step in range(STEP_COUNT):
                    source.axes[step], source.multiples[step] = found.steps[step]
        return 0


@cython.final
cdef class Outputs:
    """One call's arrays, and the frame that their objects go back to."""

    cdef Pipeline pipeline
    cdef list operands
    cdef object anchors, classes, scores, boxes  # of the candidates
    cdef s.rp_selection selection
    cdef c.rp_head head
    cdef c.rp_frame_map frame
    cdef s.rp_level grids[c.RP_MAX_HEAD_LEVELS]
    cdef c.rp_head_level levels[c.RP_MAX_HEAD_LEVELS]

    def __cinit__(self, Pipeline pipeline not None, list operands not None):
        cdef int index
        self.pipeline, self.operands = pipeline, operands
        self.selection, self.head = pipeline.selection, pipeline.head
        self.selection.levels = self.head.grids = &self.grids[0]
        self.head.levels = &self.levels[0]
        cdef const Source *sources
        for index in range(self.selection.level_count):
            sources = pipeline.sources[index]
            self.grids[index], self.levels[index] = pipeline.grids[index], pipeline.levels[index]
            self.locate(&sources[SCORES], &self.grids[index].scores)
            self.locate(&sources[OBJECTNESS], &self.grids[index].objectness)
            self.locate(&sources[BOXES], &self.levels[index].boxes)
            self.locate(&sources[LABELS], &self.levels[index].labels)
            self.levels[index].point_stride = self.locate(
                &sources[EXTRAS], &self.levels[index].extras
            )

    def set_frame(self, tuple frame_size, tuple picture_size, tuple padding, bint clip):
        cdef int axis
        for axis in range(2):
            self.frame.size[axis] = frame_size[1 - axis]
            self.frame.gain[axis] = self.frame.size[axis] / <double>picture_size[1 - axis]
            self.frame.padding[axis] = padding[1 - axis]
        self.frame.clip = clip

    cdef ptrdiff_t locate(self, const Source *source, s.rp_anchor_values *values) noexcept:
        """Fill in `values`, and return the bytes from one keypoint to the next."""
        if not source.present:
            return 0
        cdef Operand operand = <Operand>self.operands[source.array]
        cdef ptrdiff_t steps[STEP_COUNT]
        cdef int step, axis
        for step in range(STEP_COUNT):
            axis = operand.view.ndim + source.axes[step]  # leading axes of 1 may be missing
            steps[step] = 0 if axis < 0 else operand.view.strides[axis] * source.multiples[step]
        values.data = <const char *>operand.view.buf + steps[FIRST_VALUE] + steps[FIRST_ANCHOR]
        values.type, values.scale, values.zero = operand.type, source.scale, source.zero
        values.row_stride, values.column_stride = steps[ROW], steps[COLUMN]
        values.slot_stride, values.value_stride = steps[SLOT], steps[VALUE]
        return steps[POINT]

    def activation_is_doubtful(self):
        return c.rp_activation_is_doubtful(&self.selection)

    def candidates(self, backend):
        """Return the boxes and classes of what passes the threshold, best first."""
        anchors, classes, scores = run_selection(backend, &self.selection, False)
        cdef ptrdiff_t index, count = len(anchors)
        boxes = empty((count, 4 + self.head.rotated), FLOAT32)
        cdef const int64_t *chosen = <int64_t *>address(anchors)
        cdef int64_t *labels = <int64_t *>address(classes)
        cdef float *decoded = <float *>address(boxes)
        with nogil:
            c.rp_decode_head_boxes(&self.head, chosen, count, decoded)
            if self.levels[0].labels.data:
                c.rp_read_head_labels(&self.head, chosen, count, labels, decoded)
            elif self.selection.background == 0:
                for index in range(count):
                    labels[index] -= 1
        self.anchors, self.classes, self.scores, self.boxes = anchors, classes, scores, boxes
        return boxes, classes

    def best_box_values(self):
        """Return the first candidate's four box values, before their rule."""
        cdef float values[4]
        c.rp_read_box_values(&self.head, self.anchors[0], values)
        return values[0], values[1], values[2], values[3]

    def keep(self, kept):
        """Return the first fields of `Objects` for some candidates, and their boxes' reach."""
        cdef ptrdiff_t count = len(kept)
        cdef float reach[2]
        corners = empty((count, 4), FLOAT32)
        rotated = empty((count, 5), FLOAT32) if self.head.rotated else None
        c.rp_place_head_boxes(
            &self.head, &self.frame, <float *>address(self.boxes), <int64_t *>address(kept), count,
            <float *>address(corners), <float *>address(rotated), reach,
        )
        fields = corners, self.scores[kept], self.classes[kept], self.anchors[kept], None, rotated
        return fields, (reach[0], reach[1])

    def keypoints(self, anchors):
        cdef ptrdiff_t count = len(anchors)
        result = empty((count, self.head.points, self.head.point_size), FLOAT32)
        cdef const int64_t *chosen = <int64_t *>address(anchors)
        cdef float *points = <float *>address(result)
        with nogil:
            c.rp_decode_keypoints(&self.head, &self.frame, chosen, count, points)
        return result

    def masks(self, backend, anchors, boxes):
        """Return a patch for each final box, and the patches' corners."""
        cdef c.rp_head_masks job = self.pipeline.masks
        job.head, job.frame = &self.head, &self.frame
        job.anchors, job.count = <int64_t *>address(anchors), len(anchors)
        self.locate(&self.pipeline.sources[0][PROTOTYPES], &job.prototypes)
        records = empty((job.count, sizeof(c.rp_mask_patch)), np.uint8)
        job.patches = <c.rp_mask_patch *>address(records)
        c.rp_measure_head_masks(&job, <float *>address(boxes))

        patches, corners = [], empty((job.count, 2), INT64)
        cdef int64_t *corner = <int64_t *>address(corners)
        cdef c.rp_mask_patch *patch
        cdef ptrdiff_t index
        for index in range(job.count):
            patch = &job.patches[index]
            pixels = empty((patch.size[1], patch.size[0]), BOOL)
            patches.append(pixels)
            patch.pixels = <uint8_t *>address(pixels)
            corner[2 * index], corner[2 * index + 1] = patch.corner[0], patch.corner[1]

        cdef Scratch scratch = scratch_of(c.rp_head_masks_scratch(&job))
        cdef rp_backend code = backend.code
        cdef rp_interrupt interrupt = watch_signals()
        with nogil:
            c.rp_make_head_masks(&job, code, scratch.data, &interrupt)
        raise_if_interrupted(&interrupt)
        return patches, corners
