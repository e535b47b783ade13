/* The layout of a pooling job's scratch. Its size depends on shapes alone, never on the boxes. */
#ifndef RP_WORKSPACE_H
#define RP_WORKSPACE_H

#include "core/arena.h"
#include "core/sort.h"
#include "grid.h"

enum {
    /* Half of the smallest L1 that we aim at: the rows of a box between its two passes. */
    FOLDED_LINES = 16 * 1024 / LINE,
    /* The most bins that are staged at once, unless a row of them is longer. */
    STAGED_LINES = 1024,
    /* Tiles that one visit to a box may serve. */
    MOST_TILES = 4,
    /* The widest channel block that is pooled along its rows. */
    NARROW_BLOCK = 4,
};

/* The lines that a cell takes in a tile with tables of maxima: see routes/regions.h. */
enum { TABLES = 4 };

typedef struct {
    rp_box *boxes;
    rp_pair *order, *spare;
    rp_tap *taps;
    rp_draft draft;
    rp_grid *grids; /* one a box, if the operator is not separable */
    rp_sample *samples;
    rp_range *spans; /* one a map row */
    rp_pair *tasks;  /* rows of bins, and as many again for sorting them */
    char *tiles;     /* cells of the map, a line of channels each, after a spare line */
    char *folded;    /* rows of bins, not yet reduced along x */
    char *staged;    /* finished bins, a line each */
    char *places;    /* their argmax */
    char *outgoing;  /* the same in the output's order, or the long route's sums */
    ptrdiff_t box_room, tap_room, sample_room, task_room, tile_lines, staged_lines;
} rp_workspace;

rp_workspace rp_lay_out_workspace(const rp_job *job, arena *memory);

/* The boxes are visited in the order of `order`, whose payloads say where each is. */
INLINE rp_box *box_in_order(const rp_workspace *w, ptrdiff_t position) {
    return w->boxes + pair_payload(w->order[position]);
}

/* Sorts the first `count` boxes, stably, by an expression in `box`. */
#define SORT_BOXES(w, count, key)                                                                  \
    do {                                                                                           \
        for (ptrdiff_t i = 0; i < (count); i++) {                                                  \
            const rp_box *box = box_in_order(w, i);                                                \
            (w)->order[i] = pair_of((uint32_t)(key), pair_payload((w)->order[i]));                 \
        }                                                                                          \
        rp_sort((w)->order, (w)->spare, count);                                                    \
    } while (0)

INLINE ptrdiff_t most_box_taps(const rp_job *job) {
    if (!is_separable(job->op))
        return 0;
    return most_taps(job->x.height, job->out.height) + most_taps(job->x.width, job->out.width);
}

#endif
