/* Moving elements, unchanged, between a tensor's layout and lines of adjacent channels. */
#ifndef RP_MOVE_H
#define RP_MOVE_H

#include "group.h"

/* Rows of a matrix, `pitch` bytes apart. */
typedef struct {
    char *data;
    ptrdiff_t pitch;
} strided;

INLINE char *element_at(strided m, ptrdiff_t row, ptrdiff_t column, ptrdiff_t size) {
    return m.data + row * m.pitch + column * size;
}

/* Transposes `planes`, which is (channels, cells), into `lines`, or back. The walk is along the
 * planes, a few at a time, because they are the side that is far from the core. The last block of
 * a row or column overlaps its neighbour. */
INLINE void transpose(ptrdiff_t size, bool to_lines, strided planes, strided lines,
                      ptrdiff_t channels, ptrdiff_t cells) {
    const ptrdiff_t side = block_side(size);
    if (channels < side || cells < side) {
        for (ptrdiff_t c = 0; c < channels; c++)
            for (ptrdiff_t i = 0; i < cells; i++) {
                char *p = element_at(planes, c, i, size), *l = element_at(lines, i, c, size);
                memcpy(to_lines ? l : p, to_lines ? p : l, (size_t)size);
            }
        return;
    }
    for (ptrdiff_t next = 0; next < channels; next += side) {
        ptrdiff_t c = least(next, channels - side), back = -cells & (side - 1);
        char *p = element_at(planes, c, 0, size), *l = element_at(lines, 0, c, size);
        for (ptrdiff_t blocks = cells / side;; blocks = 1, back = 0) {
            do {
                if (to_lines)
                    transpose_block(size, l, lines.pitch, p, planes.pitch);
                else
                    transpose_block(size, p, planes.pitch, l, lines.pitch);
                p += side * size;
                l += side * lines.pitch;
            } while (--blocks);
            if (!back)
                break;
            p -= back * size;
            l -= back * lines.pitch;
        }
    }
}

INLINE void transpose_any(ptrdiff_t size, bool to_lines, strided planes, strided lines,
                          ptrdiff_t channels, ptrdiff_t cells) {
    if (size == 4 && lines.pitch == LINE)
        transpose(4, to_lines, planes, (strided){lines.data, LINE}, channels, cells);
    else if (size == 4)
        transpose(4, to_lines, planes, lines, channels, cells);
    else if (size == 2)
        transpose(2, to_lines, planes, lines, channels, cells);
    else
        transpose(1, to_lines, planes, lines, channels, cells);
}

NOINLINE void planes_to_lines(ptrdiff_t size, strided planes, char *lines, ptrdiff_t channels,
                              ptrdiff_t cells) {
    transpose_any(size, true, planes, (strided){lines, LINE}, channels, cells);
}

NOINLINE void lines_to_planes(ptrdiff_t size, strided planes, strided lines, ptrdiff_t channels,
                              ptrdiff_t cells) {
    transpose_any(size, false, planes, lines, channels, cells);
}

/* Copies rows of `piece` to 2 * `piece` bytes as two pieces that overlap. */
INLINE void copy_pieces(size_t piece, strided to, strided from, ptrdiff_t bytes, ptrdiff_t rows) {
    ptrdiff_t last = bytes - (ptrdiff_t)piece;
    for (; rows > 0; rows--, to.data += to.pitch, from.data += from.pitch) {
        memcpy(to.data, from.data, piece);
        memcpy(to.data + last, from.data + last, piece);
    }
}

/* Copies rows of at most a line each. */
NOINLINE void copy_rows(strided to, strided from, ptrdiff_t bytes, ptrdiff_t rows) {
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

/* Some channels of a run of cells, in one image of a tensor. Cells count row by row. */
typedef struct {
    ptrdiff_t image, channel, channels, cell, cells;
} patch;

INLINE strided patch_cells(const rp_tensor *t, patch p, ptrdiff_t channel) {
    return (strided){channel_at(t, p.image, channel) + p.cell * pixel_bytes(t), pixel_bytes(t)};
}

/* Copies a patch of a tensor into `lines`, one a cell, or back. */
INLINE void move_patch(bool to_lines, const rp_tensor *t, patch p, strided lines) {
    ptrdiff_t size = type_size(t->type);
    if (t->block == 1) {
        strided planes = {patch_cells(t, p, p.channel).data, plane_bytes(t)};
        if (to_lines)
            planes_to_lines(size, planes, lines.data, p.channels, p.cells);
        else
            lines_to_planes(size, planes, lines, p.channels, p.cells);
        return;
    }
    for (ptrdiff_t c = p.channel, end = c + p.channels, run; c < end; c += run) {
        run = least(end - c, t->block - lane_in_block(t, c));
        strided cells = patch_cells(t, p, c);
        copy_rows(to_lines ? lines : cells, to_lines ? cells : lines, run * size, p.cells);
        lines.data += run * size;
    }
}

INLINE void read_patch(const rp_tensor *t, patch p, char *lines) {
    move_patch(true, t, p, (strided){lines, LINE});
}

NOINLINE void write_patch(const rp_tensor *t, patch p, strided lines) {
    move_patch(false, t, p, lines);
}

/* As write_patch, for an output that is too large for the cache: whole lines go straight to memory,
 * which then need not be read first. `spare` has a line more than the patch has cells. */
NOINLINE void stream_patch(const rp_tensor *t, patch p, strided lines, char *spare) {
    ptrdiff_t size = type_size(t->type), bytes = p.channels * p.cells * size;
    strided to = patch_cells(t, p, p.channel);
    ptrdiff_t head = (ptrdiff_t)(-(uintptr_t)to.data % LINE), count = p.cells;
    if (t->block == 1 && p.cells == t->height * t->width && bytes >= 4 * LINE) {
        /* Whole planes are adjacent. They are put together at the alignment that they will have. */
        char *from = spare + (LINE - head) % LINE;
        lines_to_planes(size, (strided){from, plane_bytes(t)}, lines, p.channels, p.cells);
        count = (bytes - head) / LINE;
        ptrdiff_t tail = head + count * LINE;
        memcpy(to.data, from, (size_t)head);
        memcpy(to.data + tail, from + tail, (size_t)(bytes - tail));
        to = (strided){to.data + head, LINE};
        lines = (strided){from + head, LINE};
    } else if (head || to.pitch % LINE || p.channels * size != LINE ||
               lane_in_block(t, p.channel) + p.channels > t->block) {
        write_patch(t, p, lines);
        return;
    }
    for (; count > 0; count--, to.data += to.pitch, lines.data += lines.pitch)
        group_stream(to.data, group_load(lines.data));
}

#endif
