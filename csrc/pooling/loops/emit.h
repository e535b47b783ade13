/* The last step of every route: from staged bins to the output. */
#ifndef RP_EMIT_H
#define RP_EMIT_H

#include "run.h"
#include "stream.h"

INLINE patch band_patch(const run *r, const rp_box *box, band rows) {
    ptrdiff_t width = r->job->out.width;
    return (patch){box->row, rows.start * width, (rows.stop - rows.start) * width};
}

/* Sets `bytes` bytes to `value` for each empty bin of a band. */
INLINE void fill_empty_bins(const run *r, const rp_box *box, band rows, strided bins,
                            ptrdiff_t column_pitch, ptrdiff_t bytes, int value) {
    if (!box->has_empty_bins)
        return;
    for (ptrdiff_t i = rows.start; i < rows.stop; i++) {
        bool whole_row = bin_is_empty(&box->y, i);
        for (ptrdiff_t j = 0; j < r->job->out.width; j++)
            if (whole_row || bin_is_empty(&box->x, j))
                memset(element_at(bins, i - rows.start, j, column_pitch), value, (size_t)bytes);
    }
}

/* Converts staged lines to the output's type, and returns the bytes that each has become. */
INLINE ptrdiff_t convert_staged(const run *r, reduction lanes, ptrdiff_t offset, ptrdiff_t lines) {
    const rp_operator *op = r->job->op;
    if (r->job->out.type == RP_F32)
        return LINE;
    /* A maximum goes back to the input's own integers, and from there through the table. */
    int zero = lanes == SUM_F32 ? op->output_zero : op->input_zero;
    return leave_lanes(r->job->out.type, lanes, zero, op->requantize ? op->table : NULL,
                       r->w.staged + offset, lines);
}

INLINE void emit(const run *r, const slice *to, patch p, staging staged) {
    if (r->streaming) {
        stream_slices(to, &p, &staged, r->w.outgoing);
        return;
    }
    for (ptrdiff_t n = 0; n < staged.count; n++, staged.lines.data += staged.step)
        write_patch(to + n, p, staged.lines);
}

#endif
