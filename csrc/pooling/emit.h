/* The last step of a route: from staged bins to the output. */
#ifndef RP_POOLING_EMIT_H
#define RP_POOLING_EMIT_H

#include "route.h"
#include "slice.h"

INLINE patch band_patch(const rp_run *r, const rp_box *box, rp_range band) {
    return (patch){box->row, band.start, 0, range_size(band) * r->job->out.width};
}

/* Sets `bytes` bytes to `value` for each empty bin of a band. */
void rp_fill_empty_bins(const rp_run *r, const rp_box *box, rp_range band, strided rows,
                        ptrdiff_t to_bin, ptrdiff_t bytes, int value);

/* Overwrites the empty bins of a finished batch with the operator's `fill`. */
void rp_extrapolate(const rp_run *r);

/* The byte that an empty bin is made of, in some lanes. */
INLINE int empty_byte(const rp_run *r, reduction lanes) {
    return has_float_lanes(lanes) ? 0 : r->job->op->input_zero;
}

/* Converts staged lines to the output's type, and returns the bytes that each has become. */
INLINE ptrdiff_t convert_staged(const rp_run *r, reduction lanes, ptrdiff_t lines) {
    const rp_operator *op = r->job->op;
    if (r->job->out.type == RP_F32)
        return LINE;
    /* A maximum goes back to the input's own integers, and from there through the table. */
    int zero = lanes == SUM_F32 ? op->output_zero : op->input_zero;
    return r->loops.leave_lanes(r->job->out.type, lanes, zero, op->requantize ? op->table : NULL,
                                r->w.staged, lines);
}

/* Writes whole planes of a slice at `to`. They are adjacent, so they are one block. */
INLINE void emit_planes(const rp_run *r, const slice *s, char *to, ptrdiff_t cells, strided lines) {
    if (r->loops.write_block && r->large_output)
        r->loops.write_block(&r->loops, s, to, cells, lines, r->w.outgoing);
    else
        write_planes(&r->loops, s->size, (strided){to, s->tensor->plane_stride}, lines, s->channels,
                     cells);
}

INLINE void emit(const rp_run *r, const slice *s, patch p, strided lines) {
    if (s->tensor->block == 1 && p.cells * s->size == s->tensor->plane_stride)
        emit_planes(r, s, patch_start(s, p), p.cells, lines);
    else
        write_patch(&r->loops, s, p, lines);
}

#endif
