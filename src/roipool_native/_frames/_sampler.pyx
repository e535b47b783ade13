"""A frame, its regions and the output, bound for C. The callers have checked types and shapes."""

cimport cython
from libc.stdint cimport uint8_t

from .._core._buffers cimport Operand, check_output
from .._core._scratch cimport Scratch, scratch_of
from .._core.c_api cimport rp_backend
from . cimport c_api as c

MAX_FRAME_SIDE = c.RP_MAX_FRAME_SIDE
MAX_IMAGE_SIDE = c.RP_MAX_IMAGE_SIDE


cdef Operand held(array, str name):
    cdef Operand operand = Operand.__new__(Operand)
    operand.hold(array, name)
    return operand


cdef c.rp_plane plane_of(Operand operand) noexcept:
    cdef const Py_ssize_t *shape = operand.view.shape
    cdef const Py_ssize_t *strides = operand.view.strides
    return c.rp_plane(
        <const uint8_t *>operand.view.buf, shape[0], shape[1], shape[2],
        2 * strides[0], strides[0], strides[1], strides[2], 0, 0,
    )


cdef c.rp_plane unfolded(c.rp_plane rows, Py_ssize_t first_row) noexcept:
    """Return one of I420's planes of chroma, from rows that each hold two rows of it."""
    cdef c.rp_plane plane = rows
    plane.width = rows.width // 2
    cdef Py_ssize_t half_row = plane.width * rows.pixel_stride
    plane.data += first_row // 2 * rows.row_stride + first_row % 2 * half_row
    plane.pair_stride = rows.row_stride
    plane.row_stride = rows.row_stride - half_row if first_row % 2 else half_row
    return plane


@cython.final
@cython.no_gc
cdef class FrameJob:
    cdef c.rp_frame_job job
    cdef rp_backend backend
    cdef tuple operands

    def __cinit__(self, int backend, frame, encoding, out, bint planar, regions, picture):
        cdef tuple planes = tuple([held(plane, "frame") for plane in frame.planes])
        cdef Operand output = held(out, "out"), numbers = held(regions, "regions")
        check_output(output, planes)
        self.operands, self.backend = (planes, output, numbers), <rp_backend>backend
        self.bind_frame(planes, frame.folded_rows, frame.matrix)
        self.bind_output(output, planar, encoding)
        self.job.regions, self.job.warps = <const double *>numbers.view.buf, picture is None
        if picture is not None:
            self.job.picture = c.rp_rect(picture[0], picture[1], picture[2], picture[3])

    cdef int bind_frame(self, tuple planes, tuple folded_rows, matrix) except -1:
        cdef c.rp_frame *frame = &self.job.frame
        cdef Py_ssize_t i
        frame.plane_count = len(planes)
        for i in range(frame.plane_count):
            frame.planes[i] = plane_of(planes[i])
            if i and folded_rows:
                frame.planes[i] = unfolded(frame.planes[i], folded_rows[i - 1])
            frame.planes[i].y_shift = frame.planes[i].height < frame.planes[0].height
            frame.planes[i].x_shift = frame.planes[i].width < frame.planes[0].width
        if matrix is not None:
            frame.matrix = c.rp_yuv_matrix(
                matrix[0], matrix[1], matrix[2], matrix[3], matrix[4], matrix[5]
            )
        return 0

    cdef int bind_output(self, Operand output, bint planar, encoding) except -1:
        cdef c.rp_images *out = &self.job.out
        cdef const Py_ssize_t *shape = output.view.shape
        cdef Py_ssize_t i
        out.data, out.type, out.planar = <char *>output.view.buf, output.type, planar
        out.channels = shape[1 if planar else 3]
        out.height, out.width = shape[1 + planar], shape[2 + planar]
        mean, gain, fill, out.zero_point = encoding
        for i in range(out.channels):
            out.mean[i], out.gain[i], out.fill[i] = mean[i], gain[i], fill[i]
        return 0

    def run(self, Py_ssize_t first, Py_ssize_t end):
        """Write these rows, counted through all the images."""
        cdef Scratch scratch = scratch_of(c.rp_frame_scratch(&self.job))
        with nogil:
            c.rp_sample_frame(&self.job, first, end, self.backend, scratch.data)


def invert(matrices, inverses):
    """Fill dense float64 (K, 3, 3) from dense (K, 2 or 3, 3). Return a singular index, or -1."""
    cdef Operand source = held(matrices, "transforms"), target = held(inverses, "inverses")
    cdef Py_ssize_t rows = source.view.shape[1], k
    cdef const double *matrix = <const double *>source.view.buf
    cdef double *inverse = <double *>target.view.buf
    for k in range(source.view.shape[0]):
        if not c.rp_invert_transform(matrix + 3 * rows * k, rows, inverse + 9 * k):
            return k
    return -1
