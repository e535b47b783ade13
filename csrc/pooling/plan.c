/* Costs are rough instruction counts of one visit to a box. They only have to rank the routes. */
#include "plan.h"

static float area(const rp_box *box) { return (float)(axis_cells(&box->y) * axis_cells(&box->x)); }

static float tiles_cost(const rp_job *job, const rp_box *box, float unshared) {
    float height = (float)axis_cells(&box->y), width = (float)axis_cells(&box->x);
    float rows = (float)axis_bins(&box->y), columns = (float)axis_bins(&box->x);
    float repack = height * (60 + width * (job->x.block == 1 ? 26 : 14));
    float fold = rows * (width * (float)box->y.length + columns * (float)box->x.length) * 6;
    float emit = rows * columns * 20;
    return 200 + unshared * repack + fold + emit;
}

static float rows_cost(const rp_job *job, const rp_box *box) {
    float lines = (float)row_lines(job, box), rows = (float)axis_bins(&box->y);
    float passes = (float)ceil_div(axis_bins(&box->y), LINE_FLOATS);
    float outputs = (float)(axis_bins(&box->x) * job->x.block);
    float fold_y = rows * (float)box->y.length * (4 + lines * (job->x.type == RP_F32 ? 8 : 16));
    float turn = (rows + 4 * passes) * (lines * 18 + outputs * 1.5f);
    float fold_x = passes * (300 + outputs * (float)box->x.length * 7);
    return fold_y + turn + fold_x;
}

static float points_cost(const rp_job *job, const rp_machine *m, const rp_box *box) {
    float taps = (float)(axis_taps(&box->y) * axis_taps(&box->x));
    float bins = (float)(axis_bins(&box->y) * axis_bins(&box->x));
    bool adjacent = job->x.block >= least(m->channels, m->vector_floats) && job->x.block > 1;
    float tap = adjacent ? 7 : 6 + 2.5f * (float)m->vector_floats;
    if (job->x.block >= m->channels && can_resize(job, box))
        return 200 + (bins + 4 * (float)axis_bins(&box->x)) * (float)job->x.block * 32 /
                         (float)m->vector_floats;
    return 200 + taps * tap + bins * 10;
}

/* The most vectors of cells that a strip of the box reads. */
static ptrdiff_t strip_vectors(const rp_machine *m, const rp_box *box) {
    ptrdiff_t widest = 0;
    for (ptrdiff_t bin = 0; bin < box->x.stop; bin += m->vector_floats)
        widest = most(widest, extent_of_strip(&box->x, bin, m->vector_floats).vectors);
    return widest;
}

static bool strips_fit(const rp_job *job, const rp_machine *m, const rp_box *box) {
    ptrdiff_t vectors = strip_vectors(m, box);
    return vectors <= MOST_STRIP_VECTORS && vectors * m->vector_floats <= job->x.width;
}

/* What the boxes of a batch have in common. */
typedef struct {
    float visits[ROUTES]; /* of each route to a box, to cover the window's channels */
    float strips;         /* of a box on ROUTE_PLANES, or 0 if that route does not suit the batch */
    float unshared;       /* the part of a box's cells that no other box has already repacked */
    float vectors_a_cell; /* in a strip, for each cell of a box's width */
} prospects;

static float planes_cost(const rp_machine *m, const prospects *p, const rp_box *box) {
    float vectors = 0.6f + p->vectors_a_cell * (float)axis_cells(&box->x);
    float height = (float)box->y.length, width = (float)box->x.length;
    float row = height * (3 + 1.5f * vectors) + width * (1 + 1.5f * vectors * m->shuffle_cost) + 10;
    return p->strips * (float)box->y.stop * row;
}

static rp_route choose_route(const rp_job *job, const rp_machine *m, const rp_workspace *w,
                             const rp_box *box, const prospects *p) {
    bool sums = !takes_maximum(job->op);
    if (sums && (job->op->position_sensitive || has_long_sums(box)))
        return ROUTE_POINTS;
    if (job->argmax.data || box->y.length == 0)
        return ROUTE_TILES;

    float costs[ROUTES] = {tiles_cost(job, box, area(box) > (float)w->tile_lines ? 1 : p->unshared),
                           INFINITY, INFINITY, INFINITY};
    if (job->x.block <= NARROW_BLOCK && 2 * LINE_FLOATS * row_lines(job, box) <= w->tile_lines)
        costs[ROUTE_ROWS] = rows_cost(job, box);
    if (sums)
        costs[ROUTE_POINTS] = points_cost(job, m, box);
    if (p->strips && !box->has_empty_bins && most(box->y.length, box->x.length) <= MOST_STRIP_TAPS)
        costs[ROUTE_PLANES] = planes_cost(m, p, box);

    rp_route best = ROUTE_TILES;
    for (rp_route route = 0; route < ROUTES; route++) {
        costs[route] *= p->visits[route];
        if (costs[route] < costs[best] && (route != ROUTE_PLANES || strips_fit(job, m, box)))
            best = route;
    }
    return best;
}

/* `covered` is the sum of the areas of `count` boxes. */
static prospects prospects_of(const rp_job *job, const rp_machine *m, ptrdiff_t count,
                              float covered) {
    const rp_tensor *x = &job->x, *out = &job->out;
    float cells = (float)least(x->count, count) * (float)(x->height * x->width);
    prospects p = {.visits = {[ROUTE_TILES] = (float)ceil_div(m->channels, m->tile_channels),
                              [ROUTE_ROWS] = (float)ceil_div(m->channels, x->block),
                              [ROUTE_POINTS] = (float)ceil_div(m->channels, m->vector_floats),
                              [ROUTE_PLANES] = (float)(m->channels + 1)},
                   .unshared = covered > cells ? cells / covered : 1};
    bool float_planes =
        x->type == RP_F32 && out->type == RP_F32 && x->block == 1 && out->block == 1;
    /* Tiles read a crowded map once and in order, and write a large output in whole lines. The
     * costs do not show that, and it outweighs them unless most lanes would be idle. */
    bool wants_tiles = (m->large_output || 2 * covered > cells) && 2 * m->channels >= LINE_FLOATS;
    if (float_planes && out->width >= QUAD && !wants_tiles) {
        p.strips = (float)ceil_div(out->width, m->vector_floats);
        p.vectors_a_cell = 1 / (float)most(out->width, m->vector_floats);
    }
    return p;
}

rp_status rp_plan_batch(const rp_job *job, const rp_machine *machine, const rp_workspace *w,
                        ptrdiff_t start, ptrdiff_t stop, rp_batch *batch) {
    ptrdiff_t count = 0, row = start, taps = 0, tap_limit = w->tap_room - most_box_taps(job);
    float covered = 0;
    for (; row < stop && count < w->box_room && taps <= tap_limit; row++) {
        rp_box *box = w->boxes + count;
        rp_status status = rp_plan_box(job, row, w->draft, w->taps + taps, box);
        if (status.fault)
            return status;
        if (box->elsewhere)
            continue;
        count++;
        taps += axis_taps(&box->y) + axis_taps(&box->x);
        covered += area(box);
    }

    const prospects p = prospects_of(job, machine, count, covered);
    *batch = (rp_batch){.next_row = row};
    for (ptrdiff_t i = 0; i < count; i++) {
        rp_route route = choose_route(job, machine, w, w->boxes + i, &p);
        /* Position-sensitive boxes all take one route, which wants them by image. */
        uint32_t key = job->op->position_sensitive ? (uint32_t)w->boxes[i].image : route;
        w->order[i] = pair_of(key, (uint32_t)i);
        for (int later = (int)route + 1; later <= ROUTES; later++)
            batch->starts[later]++;
    }
    rp_sort(w->order, w->spare, count);
    return (rp_status){.fault = RP_OK};
}
