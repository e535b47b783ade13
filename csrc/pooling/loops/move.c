/* Moving elements, unchanged, between planes or blocks of channels and lines, one a cell. */
#include "pooling/loops.h"
#include "simd.h"

INLINE void transpose_elements(ptrdiff_t size, bool to_lines, strided planes, strided lines,
                               ptrdiff_t channels, ptrdiff_t cells) {
    for (ptrdiff_t c = 0; c < channels; c++)
        for (ptrdiff_t i = 0; i < cells; i++) {
            char *p = element_at(planes, c, i, size), *l = element_at(lines, i, c, size);
            memcpy(to_lines ? l : p, to_lines ? p : l, (size_t)size);
        }
}

/* Transposes one block of some planes or, with `all`, of all 16 planes of floats. */
INLINE void transpose_step(ptrdiff_t size, bool to_lines, bool all, strided planes, strided lines,
                           ptrdiff_t lookahead) {
    const ptrdiff_t side = block_side(size);
    /* There are more planes than a hardware prefetcher follows. They alternate, one a line. */
    if (to_lines && all) {
        char *later = planes.data + lookahead +
                      (uintptr_t)planes.data % LINE / (side * size) * side * planes.pitch;
        UNROLL for (ptrdiff_t c = 0; c < side; c++) prefetch_plane(later + c * planes.pitch);
    }
    const ptrdiff_t channels = all ? LINE_FLOATS : side;
    UNROLL for (ptrdiff_t c = 0; c < channels; c += side) {
        char *plane = element_at(planes, c, 0, size), *line = element_at(lines, 0, c, size);
        if (to_lines)
            transpose_block(size, line, lines.pitch, plane, planes.pitch);
        else
            transpose_block(size, plane, planes.pitch, line, lines.pitch);
    }
}

/* Walks along a block's planes, or `all`. The last block overlaps its neighbour, unless it would do
 * so for a single cell, as with 7x7 bins: that wins on uint8 in the `acl` suite. */
INLINE void transpose_along(ptrdiff_t size, bool to_lines, bool all, strided planes, strided lines,
                            ptrdiff_t cells, ptrdiff_t lookahead) {
    const ptrdiff_t side = block_side(size);
    const char *last = planes.data + (cells - side) * size;
    for (;;) {
        do {
            transpose_step(size, to_lines, all, planes, lines, lookahead);
            planes.data = stepped(planes.data, side * size);
            lines.data = stepped(lines.data, side * lines.pitch);
        } while (planes.data <= last);
        const ptrdiff_t over = (planes.data - last) / size;
        if (over >= side - 1) {
            if (over < side)
                transpose_elements(size, to_lines, planes, lines, all ? LINE_FLOATS : side, 1);
            return;
        }
        planes.data -= over * size;
        lines.data -= over * lines.pitch;
    }
}

INLINE void transpose(ptrdiff_t size, bool to_lines, strided planes, strided lines,
                      ptrdiff_t channels, ptrdiff_t cells) {
    const ptrdiff_t side = block_side(size);
    if (channels < side || cells < side) {
        transpose_elements(size, to_lines, planes, lines, channels, cells);
        return;
    }
    for (ptrdiff_t next = 0; next < channels; next += side) {
        ptrdiff_t c = least(next, channels - side);
        transpose_along(size, to_lines, false,
                        (strided){element_at(planes, c, 0, size), planes.pitch},
                        (strided){element_at(lines, 0, c, size), lines.pitch}, cells, 0);
    }
}

static void floats_to_lines(strided planes, char *lines, ptrdiff_t cells, ptrdiff_t lookahead) {
    transpose_along(4, true, true, planes, (strided){lines, LINE}, cells, lookahead);
}

static void floats_to_planes(strided planes, char *lines, ptrdiff_t cells) {
    transpose_along(4, false, true, planes, (strided){lines, LINE}, cells, 0);
}

static void to_lines(ptrdiff_t size, strided planes, char *lines, ptrdiff_t channels,
                     ptrdiff_t cells) {
    WITH_CONSTANT(power, size / 2, 0, 2,
                  transpose(1 << power, true, planes, (strided){lines, LINE}, channels, cells));
}

static void to_planes(ptrdiff_t size, strided planes, strided lines, ptrdiff_t channels,
                      ptrdiff_t cells) {
    WITH_CONSTANT(power, size / 2, 0, 2,
                  transpose(1 << power, false, planes, lines, channels, cells));
}

/* Copies rows of `piece` to 2 * `piece` bytes as two pieces that overlap. */
INLINE void copy_pieces(size_t piece, strided to, strided from, ptrdiff_t bytes, ptrdiff_t rows) {
    ptrdiff_t last = bytes - (ptrdiff_t)piece;
    for (; rows > 0; rows--, to.data += to.pitch, from.data += from.pitch) {
        memcpy(to.data, from.data, piece);
        memcpy(to.data + last, from.data + last, piece);
    }
}

/* The stride is too long for a hardware prefetcher. It also sends a row's lines to a few sets of
 * L1, so they are only fetched as far as L2. */
INLINE void copy_lines(strided to, strided from, ptrdiff_t rows, ptrdiff_t lookahead) {
    for (; rows > 0; rows--) {
        __builtin_prefetch(from.data + lookahead, 0, 2);
        group line = group_load(from.data);
        from.data = stepped(from.data, from.pitch);
        group_store(to.data, line);
        to.data = stepped(to.data, to.pitch);
    }
}

static void copy_rows(strided to, strided from, ptrdiff_t bytes, ptrdiff_t rows,
                      ptrdiff_t lookahead) {
    if (to.pitch == bytes && from.pitch == bytes)
        memcpy(to.data, from.data, (size_t)(bytes * rows));
    else if (bytes == LINE)
        copy_lines(to, from, rows, lookahead);
    else
        WITH_CONSTANT(power, 31 - __builtin_clz((unsigned)bytes), 0, 5,
                      copy_pieces(1u << power, to, from, bytes, rows));
}

void PER_BACKEND(rp_init_move)(rp_loops *loops) {
    for (ptrdiff_t size = 1; size <= 4; size *= 2)
        loops->block_side[size] = block_side(size);
    loops->vector_floats = VEC_FLOATS;
    loops->to_lines = to_lines;
    loops->floats_to_lines = floats_to_lines;
    loops->to_planes = to_planes;
    loops->floats_to_planes = floats_to_planes;
    loops->copy_rows = copy_rows;
}
