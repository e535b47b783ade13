/* Moving elements, unchanged, between a tensor's layout and lines of adjacent channels. */
#ifndef RP_MOVE_H
#define RP_MOVE_H

#include "transpose.h"

/* Copies rows of `piece` to 2 * `piece` bytes as two pieces that overlap. */
INLINE void copy_pieces(size_t piece, strided to, strided from, ptrdiff_t bytes, ptrdiff_t rows) {
    ptrdiff_t last = bytes - (ptrdiff_t)piece;
    for (; rows > 0; rows--, to.data += to.pitch, from.data += from.pitch) {
        memcpy(to.data, from.data, piece);
        memcpy(to.data + last, from.data + last, piece);
    }
}

/* Copies rows of at most a line each. */
INLINE void copy_rows(strided to, strided from, ptrdiff_t bytes, ptrdiff_t rows) {
    if (to.pitch == bytes && from.pitch == bytes)
        memcpy(to.data, from.data, (size_t)(bytes * rows));
    else if (bytes == LINE)
        for (; rows > 0; rows--, to.data += to.pitch, from.data += from.pitch)
            group_store(to.data, group_load(from.data));
    else if (bytes > 32)
        copy_pieces(32, to, from, bytes, rows);
    else if (bytes > 16)
        copy_pieces(16, to, from, bytes, rows);
    else if (bytes >= 8)
        copy_pieces(8, to, from, bytes, rows);
    else if (bytes >= 4)
        copy_pieces(4, to, from, bytes, rows);
    else if (bytes >= 2)
        copy_pieces(2, to, from, bytes, rows);
    else
        copy_pieces(1, to, from, bytes, rows);
}

/* Up to a line's worth of a tensor's channels, with the arithmetic to find them done once. */
typedef struct {
    char *first;
    ptrdiff_t channels, size;
    ptrdiff_t image_bytes, plane_bytes, pixel_bytes;
    ptrdiff_t before; /* bytes that precede the first channel in its block */
    bool seam;        /* see stream_cells */
} slice;

INLINE slice slice_of(const rp_tensor *t, ptrdiff_t channel, ptrdiff_t channels) {
    return (slice){.first = channel_at(t, 0, channel),
                   .channels = channels,
                   .size = type_size(t->type),
                   .image_bytes = image_bytes(t),
                   .plane_bytes = plane_bytes(t),
                   .pixel_bytes = pixel_bytes(t),
                   .before = lane_in_block(t, channel) * type_size(t->type)};
}

/* A slice that is known to be a line's worth of float32 planes, in terms that a compiler can use.
 */
INLINE slice float_planes(const slice *s, ptrdiff_t cells) {
    const ptrdiff_t size = sizeof(float);
    return (slice){.first = s->first,
                   .channels = LINE_FLOATS,
                   .size = size,
                   .image_bytes = s->image_bytes,
                   .plane_bytes = cells * size,
                   .pixel_bytes = size};
}

INLINE bool is_planar(const slice *s) { return s->pixel_bytes == s->size; }

/* A run of cells, counted row by row, in one image. */
typedef struct {
    ptrdiff_t image, cell, cells;
} patch;

INLINE char *patch_start(const slice *s, patch p) {
    return s->first + p.image * s->image_bytes + p.cell * s->pixel_bytes;
}

/* Copies a slice whose channels are in blocks, of which it may span several. */
NOINLINE void copy_blocks(bool to_lines, const slice *s, char *start, strided lines,
                          ptrdiff_t count) {
    strided cells = {start, s->pixel_bytes};
    ptrdiff_t left = s->channels * s->size, before = s->before;
    for (;; cells.data += s->plane_bytes - before, before = 0) {
        ptrdiff_t bytes = least(left, s->pixel_bytes - before);
        copy_rows(to_lines ? lines : cells, to_lines ? cells : lines, bytes, count);
        if (!(left -= bytes))
            return;
        lines.data += bytes;
    }
}

/* Whether the slice is one line of each cell, with other channels between them. */
INLINE bool is_scattered_lines(const slice *s) {
    return s->channels * s->size == LINE && s->pixel_bytes > LINE &&
           s->before + LINE <= s->pixel_bytes;
}

/* The stride is too long for a hardware prefetcher. It also sends a row's lines to a few sets of
 * L1, so they are only fetched as far as L2. */
INLINE void gather_lines(strided cells, char *lines, ptrdiff_t count, ptrdiff_t lookahead) {
    for (char *end = lines + count * LINE; lines < end; lines = stepped(lines, LINE)) {
        __builtin_prefetch(cells.data + lookahead, 0, 2);
        group line = group_load(cells.data);
        cells.data = stepped(cells.data, cells.pitch);
        group_store(lines, line);
    }
}

/* Copies a patch into `lines`, one a cell. The patch `lookahead` bytes on will be wanted soon. */
INLINE void read_patch(const slice *s, patch p, char *lines, ptrdiff_t lookahead) {
    strided planes = {patch_start(s, p), s->plane_bytes};
    if (is_planar(s))
        planes_to_lines(s->size, planes, lines, s->channels, p.cells, lookahead);
    else if (is_scattered_lines(s))
        gather_lines((strided){planes.data, s->pixel_bytes}, lines, p.cells, lookahead);
    else
        copy_blocks(true, s, planes.data, (strided){lines, LINE}, p.cells);
}

INLINE void write_patch(const slice *s, patch p, strided lines) {
    if (is_planar(s))
        lines_to_planes(s->size, (strided){patch_start(s, p), s->plane_bytes}, lines, s->channels,
                        p.cells);
    else
        copy_blocks(false, s, patch_start(s, p), lines, p.cells);
}

#endif
