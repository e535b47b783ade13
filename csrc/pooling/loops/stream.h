/* Writing an output that is too large for the cache. A store to part of a line has to read the line
 * first; whole, aligned lines can go straight to memory. */
#ifndef RP_STREAM_H
#define RP_STREAM_H

#include "move.h"

/* Copies less than a line in pieces of 2^n bytes. A call to memcpy would cost more than the copy.
 */
INLINE void copy_short(char *to, const char *from, ptrdiff_t bytes) {
    UNROLL for (size_t piece = LINE / 2; piece > 0; piece /= 2) {
        if ((size_t)bytes & piece) {
            memcpy(to, from, piece);
            to += piece;
            from += piece;
        }
    }
}

/* Copies at least a line. It is fastest if `from` is aligned as `to` is. */
INLINE void stream_bytes(char *to, const char *from, ptrdiff_t bytes) {
    ptrdiff_t head = (ptrdiff_t)(-(uintptr_t)to % LINE);
    copy_short(to, from, head);
    to += head;
    from += head;
    bytes -= head;
    for (char *end = to + (bytes & -LINE); to < end; to = stepped(to, LINE)) {
        group line = group_load(from);
        from = stepped(from, LINE);
        group_stream(to, line);
    }
    copy_short(to, from, bytes & (LINE - 1));
}

/* Fetches the two lines that a patch of whole planes or cells shares with its neighbours. */
INLINE void prepare_to_stream(const slice *s, patch p) {
    if (is_planar(s)) {
        __builtin_prefetch(patch_start(s, p), 1);
        __builtin_prefetch(patch_start(s, p) + s->channels * s->plane_bytes - 1, 1);
    } else if (s->seam) {
        __builtin_prefetch(patch_start(s, p), 1);
        __builtin_prefetch(patch_start(s, p) + p.cells * s->pixel_bytes - 1, 1);
    }
}

/* The lines for `count` neighbouring slices. Those of each follow the last one's by `step` bytes.
 */
typedef struct {
    strided lines;
    ptrdiff_t step, count;
} staging;

/* As write_patch. `spare` has a line more than the patch has cells. */
INLINE void stream_patch(const slice *s, patch p, strided lines, char *spare) {
    char *to = patch_start(s, p);
    ptrdiff_t width = s->channels * s->size, bytes = width * p.cells;
    if (is_planar(s) && p.cells * s->size == s->plane_bytes && bytes >= 4 * LINE) {
        /* Whole planes are adjacent, so they can be put together first. */
        spare += (uintptr_t)to % LINE;
        lines_to_planes(s->size, (strided){spare, s->plane_bytes}, lines, s->channels, p.cells);
        lines.data = spare;
    } else if (width != s->pixel_bytes || width != lines.pitch || s->before || bytes < 4 * LINE) {
        write_patch(s, p, lines);
        return;
    }
    stream_bytes(to, lines.data, bytes);
}

/* Streams one or more cells, staged a line apart, of slices that are whole lines of each: all but
 * the first, if `seam` is set.
 *
 * Where a channels-last output does not start on a line, each cell shares one with the next. A
 * slice with a seam is a cell's first channels, and the rest of its staged line holds the cell's
 * last. The staged lines then have each shared line in one piece, across two of theirs. It goes out
 * just before the whole lines that follow it. */
INLINE void stream_cells(bool seam, const slice *s, patch p, staging staged) {
    const ptrdiff_t head = s->channels * s->size, pixel = s->pixel_bytes;
    char *to = patch_start(s, p);
    const char *lines = staged.lines.data;
    if (seam)
        copy_short(to, lines, head);
    for (;; to += pixel, lines += LINE) {
        for (ptrdiff_t n = seam; n < staged.count; n++)
            group_stream(to + head + (n - 1) * LINE, group_load(lines + n * staged.step));
        if (--p.cells == 0)
            break;
        if (seam)
            group_stream(to + pixel + head - LINE, group_load(lines + head));
    }
    if (seam)
        copy_short(to + pixel + head - LINE, lines + head, LINE - head);
}

/* Counts the leading slices that are, in each cell, whole lines next to each other. */
INLINE ptrdiff_t whole_lines(const slice *s, ptrdiff_t count) {
    if (s->pixel_bytes <= LINE || ((uintptr_t)s->first | (uintptr_t)s->pixel_bytes) % LINE)
        return 0;
    ptrdiff_t n = 0;
    while (n < count && s[n].channels * s->size == LINE &&
           s->before + (n + 1) * LINE <= s->pixel_bytes)
        n++;
    return n;
}

NOINLINE void stream_slices(const slice *s, const patch *bins, const staging *staged, char *spare) {
    const patch p = *bins;
    const ptrdiff_t step = staged->step;
    strided lines = staged->lines;
    for (ptrdiff_t left = staged->count, done; left > 0; left -= done, s += done) {
        if (s->seam) {
            done = 1 + (left > 1 ? whole_lines(s + 1, left - 1) : 0);
            stream_cells(true, s, p, (staging){lines, step, done});
        } else if ((done = whole_lines(s, left))) {
            stream_cells(false, s, p, (staging){lines, step, done});
        } else {
            stream_patch(s, p, lines, spare);
            done = 1;
        }
        lines.data += done * step;
    }
}

#endif
