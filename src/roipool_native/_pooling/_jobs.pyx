"""Pooling and its gradient. The callers have checked shapes and types; windows are checked here."""

cimport cython
from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t

from .._core._buffers cimport Matrix, check_output
from .._core._scratch cimport Scratch, scratch_of
from .._core.c_api cimport RP_F32, rp_tensor
from . cimport c_api as c
from ._operands cimport Tensor

cdef dict RULES = {
    "caffe": c.RP_CAFFE, "acl": c.RP_ACL, "align": c.RP_ALIGN, "average": c.RP_AVERAGE
}

cdef dict FAULTS = {
    c.RP_BAD_IMAGE: (
        "image index {value!r}, in the first column, is not a whole number in [0, {images})"
    ),
    c.RP_BAD_CORNER: "coordinate {value!r} is not finite",
    c.RP_FAR_CORNER: "coordinate {value!r} is beyond 2^24 once scaled",
    c.RP_NO_ROOM: "its bins do not fit in the scratch, which is a bug in roipool_native",
}


cdef int raise_fault(const c.rp_job *job, c.rp_status status, name_row) except -1:
    if status.fault == c.RP_OK:
        return 0
    value = status.value
    if status.fault == c.RP_BAD_IMAGE and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    where = name_row(status.row) if name_row else f"rois row {status.row}"
    raise ValueError(f"{where}: " + FAULTS[status.fault].format(value=value, images=job.x.count))


def check_rois(Matrix rois not None, Py_ssize_t images, float scale=0, name_row=None):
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

    def __cinit__(
        self, str rule, float scale, *, int sampling_ratio=0, bint aligned=False,
        bint position_sensitive=False, int input_zero=0, int output_zero=0, float gain=1,
        const uint8_t[::1] table=None, tuple pyramid=None,
    ):
        self.op.rule = <c.rp_rule><int>RULES[rule]
        self.op.scale_y = self.op.scale_x = scale
        self.op.sampling_ratio, self.op.aligned = sampling_ratio, aligned
        self.op.position_sensitive = position_sensitive
        self.op.input_zero, self.op.output_zero, self.op.gain = input_zero, output_zero, gain
        if table is not None:
            self.op.requantize = True
            for i in range(min(table.shape[0], 256)):
                self.op.table[i] = table[i]
        if pyramid is not None and pyramid[1] != pyramid[2]:
            level, first, last, side, side_level = pyramid
            self.op.pyramid = c.rp_pyramid(level, first, last, side, side_level)


cdef (ptrdiff_t, ptrdiff_t) bounds(part, Py_ssize_t size, str name) except *:
    if part is None:
        return 0, size
    start, stop = part.start, part.stop
    if not 0 <= start <= stop <= size:
        raise ValueError(f"window.{name} is {part}, outside the kernel's range(0, {size})")
    return start, stop


@cython.final
@cython.no_gc
cdef class Job:
    """An operator bound to its arrays, which it keeps alive. It never changes."""

    cdef c.rp_job job
    cdef tuple operands
    cdef size_t scratch_bytes
    cdef const c.rp_pooling_table *table
    cdef readonly object backend
    cdef readonly Tensor x, out

    def __cinit__(
        self, backend, Operator op not None, Tensor x not None,
        Matrix rois not None, Tensor out not None, Tensor argmax=None,
    ):
        check_output(out, (x, rois))
        if argmax is not None:
            check_output(argmax, (x, rois, out))
            self.job.argmax = argmax.tensor
        self.x, self.out, self.operands = x, out, (op, rois, argmax)
        self.backend, self.job.op = backend, &op.op
        self.table = c.rp_pooling_for(backend.code)
        self.job.x, self.job.rois, self.job.out = x.tensor, rois.matrix, out.tensor
        self.scratch_bytes = c.rp_pool_scratch(&self.job)

    cdef c.rp_window window(self, rois, channels) except *:
        cdef c.rp_window window
        window.roi_start, window.roi_stop = bounds(rois, self.job.out.count, "rois")
        window.channel_start, window.channel_stop = bounds(
            channels, self.job.out.channels, "channels"
        )
        return window

    def check(self, rois, channels):
        """Check a window and its boxes, and return about how many values it reads and writes."""
        cdef double work = 0
        cdef c.rp_window window = self.window(rois, channels)
        raise_fault(&self.job, c.rp_check_boxes(&self.job, window, &work), None)
        return work

    def run(self, rois, channels, sharers, double limit=INFINITY):
        """Do as `check`, then compute the window if its work is below `limit`.

        None stands for a whole range.
        """
        cdef c.rp_window window = self.window(rois, channels)
        cdef int threads = max(1, min(sharers, 1024))
        cdef Scratch scratch = scratch_of(self.scratch_bytes)
        cdef c.rp_status status
        cdef double work = 0
        with nogil:
            status = c.rp_check_boxes(&self.job, window, &work)
            if status.fault == c.RP_OK and work < limit:
                status = self.table.pool(&self.job, window, threads, scratch.data)
        raise_fault(&self.job, status, None)
        return work


def gradient(
    backend, Tensor grad not None, const int64_t[::1] rows not None,
    const int64_t[::1] starts not None, Tensor argmax not None, Tensor out not None, images,
    channels,
):
    """Compute some images and channels of the gradient of max pooling."""
    cdef c.rp_gradient job
    job.out, job.grad, job.argmax = out.tensor, grad.tensor, argmax.tensor
    job.rows, job.starts = &rows[0], &starts[0]
    cdef const c.rp_pooling_table *table = c.rp_pooling_for(backend.code)
    cdef Scratch scratch = scratch_of(c.rp_gradient_scratch(&job))
    cdef c.rp_window window
    window.roi_start, window.roi_stop = bounds(images, out.count, "rois")
    window.channel_start, window.channel_stop = bounds(channels, out.channels, "channels")
    with nogil:
        table.gradient(&job, window, scratch.data)
