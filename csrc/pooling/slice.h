/* Reading and writing up to a line's worth of a tensor's channels, whatever its layout. */
#ifndef RP_POOLING_SLICE_H
#define RP_POOLING_SLICE_H

#include "loops.h"

struct slice {
    const rp_tensor *tensor;
    char *first; /* the first channel's first cell */
    ptrdiff_t channels, size;
    ptrdiff_t before; /* bytes that precede the first channel in its block */
};

INLINE slice slice_of(const rp_tensor *t, rp_range channels) {
    const ptrdiff_t size = type_size(t->type), first = channels.start;
    return (slice){t, channel_at(t, 0, first), range_size(channels), size,
                   lane_in_block(t, first) * size};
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

/* Whether all 16 planes of a line of floats can be walked at once. */
INLINE bool fills_lines(const rp_loops *loops, ptrdiff_t size, ptrdiff_t pitch, ptrdiff_t channels,
                        ptrdiff_t cells) {
    return size == sizeof(float) && channels == LINE_FLOATS && cells >= loops->block_side[4] &&
           !share_a_set(pitch);
}

INLINE void read_planes(const rp_loops *loops, ptrdiff_t size, strided planes, char *lines,
                        ptrdiff_t channels, ptrdiff_t cells, ptrdiff_t lookahead) {
    if (fills_lines(loops, size, planes.pitch, channels, cells))
        loops->floats_to_lines(planes, lines, cells, lookahead);
    else
        loops->to_lines(size, planes, lines, channels, cells);
}

INLINE void write_planes(const rp_loops *loops, ptrdiff_t size, strided planes, strided lines,
                         ptrdiff_t channels, ptrdiff_t cells) {
    if (lines.pitch == LINE && fills_lines(loops, size, planes.pitch, channels, cells))
        loops->floats_to_planes(planes, lines.data, cells);
    else
        loops->to_planes(size, planes, lines, channels, cells);
}

/* Copies a patch into `lines`, one a cell. The patch `lookahead` bytes on will be wanted soon. */
INLINE void read_patch(const rp_loops *loops, const slice *s, patch p, char *lines,
                       ptrdiff_t lookahead) {
    const strided planes = {patch_start(s, p), s->tensor->plane_stride};
    if (s->tensor->block == 1)
        read_planes(loops, s->size, planes, lines, s->channels, p.cells, lookahead);
    else
        copy_blocks(loops, true, s, p, (strided){lines, LINE}, lookahead);
}

/* The same, and then turns the elements into the lanes of a reduction. */
INLINE void read_into_lanes(const rp_loops *loops, const slice *s, reduction r, int zero, patch p,
                            char *lines, ptrdiff_t lookahead) {
    /* Leftovers in the unused lanes could be subnormal, which some CPUs multiply slowly. */
    if (s->channels < LINE_FLOATS && r == SUM_F32)
        memset(lines, 0, (size_t)p.cells * LINE);
    read_patch(loops, s, p, lines, lookahead);
    if (s->tensor->type != RP_F32)
        loops->enter_lanes(s->tensor->type, r, zero, lines, p.cells);
}

INLINE void write_patch(const rp_loops *loops, const slice *s, patch p, strided lines) {
    const strided planes = {patch_start(s, p), s->tensor->plane_stride};
    if (s->tensor->block == 1)
        write_planes(loops, s->size, planes, lines, s->channels, p.cells);
    else
        copy_blocks(loops, false, s, p, lines, 0);
}

#endif
