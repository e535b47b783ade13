/* Transposing between planes, one a channel, and lines, one a cell. */
#ifndef RP_TRANSPOSE_H
#define RP_TRANSPOSE_H

#include "simd.h"

/* Rows of a matrix, `pitch` bytes apart. */
typedef struct {
    char *data;
    ptrdiff_t pitch;
} strided;

INLINE char *element_at(strided m, ptrdiff_t row, ptrdiff_t column, ptrdiff_t size) {
    return m.data + row * m.pitch + column * size;
}

INLINE void transpose_elements(ptrdiff_t size, bool to_lines, strided planes, strided lines,
                               ptrdiff_t channels, ptrdiff_t cells) {
    for (ptrdiff_t c = 0; c < channels; c++)
        for (ptrdiff_t i = 0; i < cells; i++) {
            char *p = element_at(planes, c, i, size), *l = element_at(lines, i, c, size);
            memcpy(to_lines ? l : p, to_lines ? p : l, (size_t)size);
        }
}

/* Walks along `depth` blocks of planes at once. The last block overlaps its neighbour, unless it
 * would do so for a single cell, as with 7x7 bins. */
INLINE void transpose_strip(ptrdiff_t size, bool to_lines, ptrdiff_t depth, strided planes,
                            strided lines, ptrdiff_t cells, ptrdiff_t lookahead) {
    const ptrdiff_t side = block_side(size), turns = LINE / (side * size);
    for (ptrdiff_t turn = 0;;) {
        do {
            /* There are more planes than a hardware prefetcher follows. Each has a turn a line. */
            if (to_lines && depth > 1) {
                char *later =
                    planes.data + lookahead + (turn++ & (turns - 1)) * side * planes.pitch;
                UNROLL for (ptrdiff_t c = 0; c < side; c++) fetch_plane(later + c * planes.pitch);
            }
            UNROLL for (ptrdiff_t c = 0; c < depth * side; c += side) {
                char *p = element_at(planes, c, 0, size), *l = element_at(lines, 0, c, size);
                if (to_lines)
                    transpose_block(size, l, lines.pitch, p, planes.pitch);
                else
                    transpose_block(size, p, planes.pitch, l, lines.pitch);
            }
            planes.data += side * size;
            lines.data += side * lines.pitch;
        } while ((cells -= side) >= side);
        if (cells <= 1)
            break;
        planes.data -= (side - cells) * size;
        lines.data -= (side - cells) * lines.pitch;
        cells = side;
    }
    if (cells)
        transpose_elements(size, to_lines, planes, lines, depth * side, 1);
}

INLINE void transpose(ptrdiff_t size, bool to_lines, strided planes, strided lines,
                      ptrdiff_t channels, ptrdiff_t cells) {
    const ptrdiff_t side = block_side(size);
    if (cells < side && channels * size == LINE) { /* the longer loop goes inside, unrolled */
        for (; cells > 0; cells--, planes.data += size, lines.data += lines.pitch)
            transpose_elements(size, to_lines, planes, lines, LINE / size, 1);
        return;
    }
    if (channels < side || cells < side) {
        transpose_elements(size, to_lines, planes, lines, channels, cells);
        return;
    }
    for (ptrdiff_t next = 0; next < channels; next += side) {
        ptrdiff_t c = least(next, channels - side);
        transpose_strip(size, to_lines, 1, (strided){element_at(planes, c, 0, size), planes.pitch},
                        (strided){element_at(lines, 0, c, size), lines.pitch}, cells, 0);
    }
}

INLINE void transpose_any(ptrdiff_t size, bool to_lines, strided planes, strided lines,
                          ptrdiff_t channels, ptrdiff_t cells) {
    if (size == 4)
        transpose(4, to_lines, planes, lines, channels, cells);
    else if (size == 2)
        transpose(2, to_lines, planes, lines, channels, cells);
    else
        transpose(1, to_lines, planes, lines, channels, cells);
}

/* Whether planes share a set of the L1 cache, which may have room for only 4 of them. */
INLINE bool share_a_set(ptrdiff_t plane_bytes) { return plane_bytes % PAGE == 0; }

/* Whole lines of floats, the usual case, have a loop of their own that walks all 16 planes at once.
 */
INLINE bool fills_lines(ptrdiff_t size, strided planes, ptrdiff_t channels, ptrdiff_t cells) {
    return size == 4 && channels == LINE_FLOATS && cells >= block_side(4) &&
           !share_a_set(planes.pitch);
}

NOINLINE void floats_to_lines(strided planes, char *lines, ptrdiff_t cells, ptrdiff_t lookahead) {
    transpose_strip(4, true, LINE_FLOATS / block_side(4), planes, (strided){lines, LINE}, cells,
                    lookahead);
}

NOINLINE void floats_to_planes(strided planes, char *lines, ptrdiff_t cells) {
    transpose_strip(4, false, LINE_FLOATS / block_side(4), planes, (strided){lines, LINE}, cells,
                    0);
}

NOINLINE void any_to_lines(ptrdiff_t size, strided planes, char *lines, ptrdiff_t channels,
                           ptrdiff_t cells) {
    transpose_any(size, true, planes, (strided){lines, LINE}, channels, cells);
}

NOINLINE void any_to_planes(ptrdiff_t size, strided planes, strided lines, ptrdiff_t channels,
                            ptrdiff_t cells) {
    transpose_any(size, false, planes, lines, channels, cells);
}

INLINE void planes_to_lines(ptrdiff_t size, strided planes, char *lines, ptrdiff_t channels,
                            ptrdiff_t cells, ptrdiff_t lookahead) {
    if (fills_lines(size, planes, channels, cells))
        floats_to_lines(planes, lines, cells, lookahead);
    else
        any_to_lines(size, planes, lines, channels, cells);
}

INLINE void lines_to_planes(ptrdiff_t size, strided planes, strided lines, ptrdiff_t channels,
                            ptrdiff_t cells) {
    if (lines.pitch == LINE && fills_lines(size, planes, channels, cells))
        floats_to_planes(planes, lines.data, cells);
    else
        any_to_planes(size, planes, lines, channels, cells);
}

#endif
