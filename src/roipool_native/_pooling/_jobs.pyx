"""Pooling and its gradient. The callers have checked shapes and types; windows are checked here."""

cimport cython
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, ceil, cos, fabs, floor, fmax, fmin, sin
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t

from .._core._buffers cimport Matrix, check_output
from .._core._scratch cimport Scratch, scratch_of
from .._core.c_api cimport RP_F32, rp_interrupt, rp_matrix, rp_tensor
from .._core.interrupt cimport raise_if_interrupted, watch_signals
from . cimport c_api as c
from ._operands cimport Tensor

import numpy as np

from .._core.arguments import DefaultFloat

# With every box off the map, one that reaches this many maps away shows that a scale is missing.
cdef double FAR_MAPS = 4
# Placing a sample along one side of a bin costs about as much as reading this many values.
cdef double SAMPLE_WORK = 16

cdef dict RULES = {
    "caffe": c.RP_CAFFE, "acl": c.RP_ACL, "average": c.RP_AVERAGE, "align": c.RP_ALIGN,
    "rotated": c.RP_ROTATED, "bilinear": c.RP_CROP_BILINEAR, "nearest": c.RP_CROP_NEAREST,
}
cdef dict REDUCTIONS = {"mean": c.RP_MEAN, "max": c.RP_MAX, "onnx_max": c.RP_ONNX_MAX}

cdef dict FAULTS = {
    c.RP_BAD_IMAGE: (
        "image index {value!r}, in the first column, is not a whole number in [0, {images})"
    ),
    c.RP_BAD_CORNER: "coordinate {value!r} is not finite",
    c.RP_BAD_ANGLE: "angle {value!r} is not finite",
    c.RP_FAR_CORNER: "coordinate {value!r} is beyond 2^24 once scaled",
    c.RP_NO_ROOM: "its bins do not fit in the scratch, which is a bug in roipool_native",
}


cdef unsigned forced_route = 0, routes_seen = 0


def routes():
    """Return the names of the ways to pool a box."""
    names = []
    while c.rp_route_name(len(names)):
        names.append(c.rp_route_name(len(names)).decode())
    return names


def force_route(name):
    """For tests: have new jobs, on any thread, give a route every box that it can take.

    None ends that. Returns the routes that such jobs have run since the last call.
    """
    global forced_route, routes_seen
    cdef unsigned index
    seen = set()
    for index, route in enumerate(routes()):
        if routes_seen >> index & 1:
            seen.add(route)
    forced_route, routes_seen = 0 if name is None else 1 << routes().index(name), 0
    return seen


cdef int raise_fault(const c.rp_job *job, c.rp_status status, name_row) except -1:
    if status.fault == c.RP_OK:
        return 0
    value = status.value
    if status.fault == c.RP_BAD_IMAGE and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    where = name_row(status.row) if name_row else f"rois row {status.row}"
    raise ValueError(f"{where}: " + FAULTS[status.fault].format(value=value, images=job.x.count))


def check_rois(Matrix rois not None, Py_ssize_t images, scale=0.0, name_row=None):
    """Raise for the first bad box. `name_row` turns its row into the words for it."""
    cdef Operator op = Operator("caffe", scale)
    cdef c.rp_job job
    cdef double work = 0
    job.op, job.rois = &op.op, rois.matrix
    job.x = job.out = rp_tensor(NULL, RP_F32, images, 1, 1, 1, 1, 4, 4, 4, 4, NULL)
    raise_fault(&job, c.rp_check_boxes(&job, c.rp_window(0, rois.rows, 0, 1), &work), name_row)


@cython.final
cdef class Operator:
    """The parameters of a pooling job. csrc/pooling/pooling.h describes them."""

    cdef c.rp_operator op
    cdef bint scale_is_default

    def __cinit__(
        self, str rule, scale, *, int sampling_ratio=0, bint aligned=False,
        bint position_sensitive=False, int input_zero=0, int output_zero=0, float gain=1,
        const uint8_t[::1] table=None, tuple pyramid=None, str reduce="mean", float fill=0,
    ):
        self.op.rule = <c.rp_rule><int>RULES[rule]
        self.op.reduce, self.op.fill = <c.rp_reduce><int>REDUCTIONS[reduce], fill
        self.op.scale_y, self.op.scale_x = scale if type(scale) is tuple else (scale, scale)
        self.scale_is_default = type(scale) is DefaultFloat
        self.op.sampling_ratio, self.op.aligned = sampling_ratio, aligned
        self.op.position_sensitive = position_sensitive
        self.op.input_zero, self.op.output_zero, self.op.gain = input_zero, output_zero, gain
        if table is not None:
            self.op.requantize = True
            for i in range(min(table.shape[0], 256)):
                self.op.table[i] = table[i]
        if pyramid is not None:
            level, first, last, side, side_level = pyramid
            self.op.pyramid = c.rp_pyramid(level, first, last, side, side_level)


cdef (ptrdiff_t, ptrdiff_t) bounds(part, Py_ssize_t size, str name) except *:
    if part is None:
        return 0, size
    start, stop = part.start, part.stop
    if not 0 <= start <= stop <= size:
        raise ValueError(f"window.{name} is {part}, outside the kernel's range(0, {size})")
    return start, stop


cdef c.rp_window window_in(const rp_tensor *out, rois, channels) except *:
    cdef c.rp_window window
    window.roi_start, window.roi_stop = bounds(rois, out.count, "rois")
    window.channel_start, window.channel_stop = bounds(channels, out.channels, "channels")
    return window


cdef struct Box:
    double left, top, right, bottom


cdef double value_at(const rp_matrix *rois, ptrdiff_t row, ptrdiff_t column) noexcept nogil:
    return c.read_value(rois.type, rois.data + row * rois.row_stride + column * rois.column_stride)


cdef bint names_images(const c.rp_job *job) noexcept nogil:
    return job.rois.columns == 5 + (job.op.rule == c.RP_ROTATED)


cdef Box box_in_cells(const c.rp_job *job, ptrdiff_t row) noexcept nogil:
    """Return a box on the map, or the upright one that holds it if it is rotated."""
    cdef double angle, width, height
    cdef double at[4]
    cdef int i
    for i in range(4):
        at[i] = value_at(&job.rois, row, names_images(job) + i)
        at[i] *= job.op.scale_y if i % 2 else job.op.scale_x
    if job.op.rule == c.RP_ROTATED:
        angle = value_at(&job.rois, row, job.rois.columns - 1)
        angle = <float>angle if fabs(angle) <= FLT_MAX else angle
        width = fabs(at[2] * cos(angle)) + fabs(at[3] * sin(angle))
        height = fabs(at[2] * sin(angle)) + fabs(at[3] * cos(angle))
        return Box(at[0] - width / 2, at[1] - height / 2, at[0] + width / 2, at[1] + height / 2)
    return Box(fmin(at[0], at[2]), fmin(at[1], at[3]), fmax(at[0], at[2]), fmax(at[1], at[3]))


cdef ptrdiff_t unscaled_row(const c.rp_job *job, c.rp_window window) noexcept nogil:
    """Return a row of the window that reaches far beyond the map if no box is on it, or else -1.

    The boxes of other windows count, so that a job fails whole or not at all. Rows of zeros do not.
    """
    cdef double width = job.x.width, height = job.x.height
    cdef ptrdiff_t row, far = -1
    cdef Box box
    for row in range(job.rois.rows):
        box = box_in_cells(job, row)
        if box.left < width and box.top < height and box.right >= -1 and box.bottom >= -1:
            if box.left or box.top or box.right or box.bottom:
                return -1
        elif far < 0 and window.roi_start <= row < window.roi_stop:
            if FAR_MAPS < fmax(box.right / width, box.bottom / height) < INFINITY:
                far = row
    return far


cdef int check_scale(const c.rp_job *job, c.rp_window window) except -1:
    cdef ptrdiff_t row = unscaled_row(job, window)
    cdef double work = 0
    if row < 0:
        return 0
    raise_fault(job, c.rp_check_boxes(job, window, &work), None)
    cdef Box box = box_in_cells(job, row)
    raise ValueError(
        f"every box is off the map of {job.x.height} by {job.x.width} cells, and rois row "
        f"{row} reaches row {box.bottom:g}, column {box.right:g}: pass spatial_scale, which is "
        f"1 / stride for boxes in pixels, or {job.op.scale_x:g} if that is meant"
    )


cdef (ptrdiff_t, ptrdiff_t) cells_between(double low, double high, double size) noexcept:
    """Return the cells that any rule can read for one side of a box, float32 rounding included."""
    cdef double margin = 2 + fmax(fabs(low), fabs(high)) / (1 << 20)
    low, high = floor(low - margin), ceil(high + margin)
    return <ptrdiff_t>fmin(fmax(low, 0), size), <ptrdiff_t>fmin(fmax(high, 0), size)


cdef double planning_work(const c.rp_job *job) noexcept:
    """Return the work for each box beyond C's estimate, which allows for the usual two samples."""
    return SAMPLE_WORK * (max(job.op.sampling_ratio, 2) - 2) * (job.out.height + job.out.width)


@cython.final
@cython.no_gc
cdef class Job:
    """An operator bound to its arrays, which it keeps alive. It never changes.

    In a window, None stands for a whole range.
    """

    cdef c.rp_job job
    cdef readonly size_t scratch_bytes
    cdef readonly double planning_work  # for each box, in every window that has it
    cdef readonly bint sees_ctrl_c  # within a window
    cdef readonly object backend
    cdef readonly Operator op
    cdef readonly Tensor x, out, argmax
    cdef readonly Matrix rois

    def __cinit__(
        self, backend, Operator op not None, Tensor x not None,
        Matrix rois not None, Tensor out not None, Tensor argmax=None,
    ):
        check_output(out, (x, rois))
        if argmax is not None:
            check_output(argmax, (x, rois, out))
            self.job.argmax = argmax.tensor
        self.op, self.x, self.rois, self.out, self.argmax = op, x, rois, out, argmax
        self.backend, self.job.op, self.job.forced_route = backend, &op.op, forced_route
        self.job.backend = backend.code
        self.job.x, self.job.rois, self.job.out = x.tensor, rois.matrix, out.tensor
        self.scratch_bytes = c.rp_pool_scratch(&self.job)
        self.sees_ctrl_c = not c.is_separable(&op.op)
        self.planning_work = planning_work(&self.job)

    def check(self, rois, channels):
        """Check a window and its boxes, and return about how many values it reads and writes."""
        cdef c.rp_window window = window_in(&self.job.out, rois, channels)
        cdef double work = self.planning_work * (window.roi_stop - window.roi_start)
        if self.op.scale_is_default:
            check_scale(&self.job, window)
        raise_fault(&self.job, c.rp_check_boxes(&self.job, window, &work), None)
        return work

    def run(self, rois, channels, sharers, double limit=INFINITY):
        """Do as `check`, then compute the window if its work is below `limit`."""
        cdef c.rp_window window = window_in(&self.job.out, rois, channels)
        if self.op.scale_is_default:
            check_scale(&self.job, window)
        cdef int threads = max(1, min(sharers, 1024))
        cdef Scratch scratch = scratch_of(self.scratch_bytes)
        cdef c.rp_status status
        cdef double work = self.planning_work * (window.roi_stop - window.roi_start)
        cdef rp_interrupt interrupt = watch_signals()
        with nogil:
            status = c.rp_check_boxes(&self.job, window, &work)
            if status.fault == c.RP_OK and work < limit:
                status = c.rp_pool(&self.job, window, threads, scratch.data, &interrupt)
        raise_if_interrupted(&interrupt)
        global routes_seen
        if forced_route:
            routes_seen |= status.routes
        raise_fault(&self.job, status, None)
        return work

    cdef double work_of(self, ptrdiff_t row) noexcept:
        """Return 0 for a box that belongs to another level of a pyramid."""
        cdef double work = 0
        c.rp_check_boxes(&self.job, c.rp_window(row, row + 1, 0, self.job.out.channels), &work)
        return work

    def row_work(self, rois):
        """Return the work of each of these boxes."""
        start, stop = bounds(rois, self.job.out.count, "rois")
        works = np.empty(stop - start)
        cdef double[::1] work = works
        for row in range(start, stop):
            work[row - start] = self.work_of(row) + self.planning_work
        return works

    def has_boxes_in_cells(self):
        """Tell whether every box but the zero rows fits the map in cells, and not in fractions."""
        cdef const rp_matrix *rois = &self.job.rois
        cdef ptrdiff_t row, first = names_images(&self.job)
        cdef double right, bottom
        cdef bint found = False
        for row in range(rois.rows):
            right = fmax(value_at(rois, row, first), value_at(rois, row, first + 2))
            bottom = fmax(value_at(rois, row, first + 1), value_at(rois, row, first + 3))
            if right or bottom:
                found = right <= self.job.x.width and bottom <= self.job.x.height
                if not (found and fmax(right, bottom) > FAR_MAPS):
                    return False
        return found

    def covered(self):
        """Return (image, top, bottom, left, right) of the cells that each box can read, if any."""
        cdef ptrdiff_t row
        cdef Box box
        areas = []
        for row in range(self.job.rois.rows):
            box = box_in_cells(&self.job, row)
            top, bottom = cells_between(box.top, box.bottom, self.job.x.height)
            left, right = cells_between(box.left, box.right, self.job.x.width)
            image = value_at(&self.job.rois, row, 0) if names_images(&self.job) else 0
            if top < bottom and left < right and 0 <= image < self.x.count and self.work_of(row):
                areas.append((<ptrdiff_t>image, top, bottom, left, right))
        return areas


@cython.final
@cython.no_gc
cdef class Gradient:
    """The gradient of max pooling, bound to its arrays. A window's rows are images of `out`."""

    cdef c.rp_job job
    cdef tuple operands
    cdef readonly size_t scratch_bytes

    def __cinit__(self, backend, Tensor grad not None, Tensor argmax not None, Tensor out not None):
        self.job.backend, self.operands = backend.code, (grad, argmax, out)
        self.job.x, self.job.out, self.job.argmax = out.tensor, grad.tensor, argmax.tensor
        self.scratch_bytes = c.rp_gradient_scratch(&self.job)

    def run(self, const int64_t[::1] rows, const int64_t[::1] starts, images, channels):
        cdef c.rp_window window = window_in(&self.job.x, images, channels)
        cdef Scratch scratch = scratch_of(self.scratch_bytes)
        with nogil:
            c.rp_pool_gradient(&self.job, &rows[0], &starts[0], window, scratch.data)


@cython.final
@cython.no_gc
cdef class AlignGradient:
    """The gradient of RoIAlign, bound to its arrays. A window's rows are images of `out`."""

    cdef c.rp_job job
    cdef tuple operands
    cdef Operator op
    cdef readonly size_t scratch_bytes

    def __cinit__(
        self, backend, Operator op not None, Tensor grad not None, Matrix rois not None,
        Tensor out not None,
    ):
        self.op, self.operands = op, (grad, rois, out)
        self.job.backend, self.job.op = backend.code, &op.op
        self.job.x, self.job.rois, self.job.out = out.tensor, rois.matrix, grad.tensor
        self.scratch_bytes = c.rp_pool_scratch(&self.job)

    def check(self):
        """Check every box, and return the work of pooling each."""
        cdef ptrdiff_t row, rows = self.job.rois.rows, channels = self.job.x.channels
        if self.op.scale_is_default:
            check_scale(&self.job, c.rp_window(0, rows, 0, channels))
        works = np.full(rows, planning_work(&self.job))
        cdef double[::1] work = works
        cdef c.rp_window window
        for row in range(rows):
            window = c.rp_window(row, row + 1, 0, channels)
            raise_fault(&self.job, c.rp_check_boxes(&self.job, window, &work[row]), None)
        return works

    def run(self, const int64_t[::1] rows, const int64_t[::1] starts, images, channels):
        cdef c.rp_window window = window_in(&self.job.x, images, channels)
        cdef Scratch scratch = scratch_of(self.scratch_bytes)
        cdef rp_interrupt interrupt = watch_signals()
        cdef c.rp_status status
        with nogil:
            status = c.rp_align_gradient(
                &self.job, &rows[0], &starts[0], window, scratch.data, &interrupt
            )
        raise_if_interrupted(&interrupt)
        raise_fault(&self.job, status, None)
