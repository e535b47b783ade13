/* The state of a pooling run, which every route shares. */
#ifndef RP_RUN_H
#define RP_RUN_H

#include "convert.h"
#include "pooling/plan.h"

typedef struct {
    const rp_job *job;
    rp_window window;
    rp_workspace w;
    rp_machine machine;
    reduction on_tiles, on_floats;
    ptrdiff_t lookahead;      /* bytes from a cell of the map to the one to prefetch */
    bool fetching_map;        /* see ahead.h */
    bool fetching, streaming; /* how tiles reach the output; at most one is set */
} run;

/* Rows [start, stop) of a box's bins. */
typedef struct {
    ptrdiff_t start, stop;
} band;

/* The rows of a band that have taps. They may be none, with start beyond stop. */
INLINE band filled_rows(const rp_box *box, band rows) {
    return (band){most(rows.start, box->y.start), least(rows.stop, box->y.stop)};
}

#endif
