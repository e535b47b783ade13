/* Fetching the next rows of a large planar map a little at a time, while boxes are pooled.
 * Repacking asks for a row at once, which leaves a fast core waiting for memory. */
#ifndef RP_AHEAD_H
#define RP_AHEAD_H

#include "move.h"
#include "pooling/regions.h"

/* A burst of more lines than the core can wait for would stall it. */
enum { MOST_ROWS_AHEAD = 8, LINES_AT_ONCE = 32 };

typedef struct {
    const slice *x;
    const rp_region *region;
    const rp_span *spans;
    ptrdiff_t width;
    ptrdiff_t row, plane; /* the next to fetch */
    ptrdiff_t stop_row;
} fetcher;

/* Moves on past the rows that have been repacked, and the next, which repacking has asked for. */
INLINE void fetch_beyond(fetcher *f, ptrdiff_t filled) {
    if (f->row <= filled) {
        f->row = filled + 1;
        f->plane = 0;
    }
    f->stop_row = least(filled + MOST_ROWS_AHEAD, f->region->bottom);
}

NOINLINE void fetch_planes(fetcher *f) {
    for (ptrdiff_t lines = 0; lines < LINES_AT_ONCE && f->row < f->stop_row;) {
        const rp_span span = f->spans[f->row - f->region->top];
        const char *row =
            patch_start(f->x, (patch){f->region->image, f->row * f->width, f->width}) +
            f->plane * f->x->plane_bytes;
        for (ptrdiff_t i = span.low * f->x->size; i < span.high * f->x->size; i += LINE, lines++)
            fetch_plane(row + i);
        if (++f->plane == f->x->channels) {
            f->plane = 0;
            f->row++;
        }
    }
}

INLINE void fetch_ahead(fetcher *f) {
    if (FETCHES_IN_BURSTS && f->row < f->stop_row)
        fetch_planes(f);
}

#endif
