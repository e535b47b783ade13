/* Reading and writing up to a line's worth of a tensor's channels, whatever its layout. */
#ifndef RP_POOLING_SLICE_H
#define RP_POOLING_SLICE_H

#include "loops.h"

typedef struct {
    const rp_tensor *tensor;
    char *first; /* the first channel's first cell */
    ptrdiff_t channels, size;
    ptrdiff_t before; /* bytes that precede the first channel in its block */
} slice;

INLINE slice slice_of(const rp_tensor *t, ptrdiff_t channel, ptrdiff_t channels) {
    const ptrdiff_t size = type_size(t->type);
    return (slice){t, channel_at(t, 0, channel), channels, size, lane_in_block(t, channel) * size};
}

/* A run of cells from the start of a row, or from a column of it. It goes on into the next rows
 * only if they are not padded. */
typedef struct {
    ptrdiff_t image, row, column, cells;
} patch;

INLINE char *patch_start(const slice *s, patch p) {
    const rp_tensor *t = s->tensor;
    return s->first + p.image * t->image_stride + p.row * t->row_stride + p.column * t->cell_stride;
}

/* Copies a slice whose channels are in blocks, of which it may span several. */
INLINE void copy_blocks(const rp_loops *loops, bool reading, const slice *s, patch p, strided lines,
                        ptrdiff_t lookahead) {
    strided cells = {patch_start(s, p), s->tensor->cell_stride};
    ptrdiff_t left = s->channels * s->size, before = s->before;
    for (;; cells.data += s->tensor->plane_stride - before, before = 0) {
        ptrdiff_t bytes = least(left, s->tensor->block * s->size - before);
        loops->copy_rows(reading ? lines : cells, reading ? cells : lines, bytes, p.cells,
                         lookahead);
        if (!(left -= bytes))
            return;
        lines.data += bytes;
    }
}

/* Copies a patch into `lines`, one a cell. The patch `lookahead` bytes on will be wanted soon. */
INLINE void read_patch(const rp_loops *loops, const slice *s, patch p, char *lines,
                       ptrdiff_t lookahead) {
    if (s->tensor->block == 1)
        loops->to_lines(s->size, (strided){patch_start(s, p), s->tensor->plane_stride}, lines,
                        s->channels, p.cells, lookahead);
    else
        copy_blocks(loops, true, s, p, (strided){lines, LINE}, lookahead);
}

INLINE void write_patch(const rp_loops *loops, const slice *s, patch p, strided lines) {
    if (s->tensor->block == 1)
        loops->to_planes(s->size, (strided){patch_start(s, p), s->tensor->plane_stride}, lines,
                         s->channels, p.cells);
    else
        copy_blocks(loops, false, s, p, lines, 0);
}

#endif
