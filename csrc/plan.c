/* Costs are rough instruction counts of one visit to a box. They only have to rank the routes. */
#include "plan.h"

static float area(const rp_box *box) { return (float)(axis_cells(&box->y) * axis_cells(&box->x)); }

/* `unshared` is the part of a box's cells that no other box has already repacked. */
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

/* `visits` is how often each route comes to a box, to cover the window's channels. */
static rp_route choose_route(const rp_job *job, const rp_machine *m, const rp_workspace *w,
                             const rp_box *box, const float *visits, float unshared) {
    bool sums = !takes_maximum(job->op);
    if (sums && (job->op->position_sensitive || has_long_sums(box)))
        return ROUTE_POINTS;
    if (job->argmax.data || box->y.length == 0)
        return ROUTE_TILES;

    if (area(box) > (float)w->tile_lines)
        unshared = 1;
    float cost = visits[ROUTE_TILES] * tiles_cost(job, box, unshared);
    rp_route route = ROUTE_TILES;
    if (job->x.block <= NARROW_BLOCK && 2 * LINE_FLOATS * row_lines(job, box) <= w->tile_lines) {
        float along_rows = visits[ROUTE_ROWS] * rows_cost(job, box);
        if (along_rows < cost) {
            cost = along_rows;
            route = ROUTE_ROWS;
        }
    }
    return sums && visits[ROUTE_POINTS] * points_cost(job, m, box) < cost ? ROUTE_POINTS : route;
}

rp_status rp_plan_batch(const rp_job *job, const rp_machine *machine, const rp_workspace *w,
                        ptrdiff_t start, ptrdiff_t stop, rp_batch *batch) {
    ptrdiff_t count = 0, row = start, taps = 0, tap_limit = w->tap_room - most_box_taps(job);
    float covered = 0;
    for (; row < stop && count < w->box_room && taps <= tap_limit; row++) {
        rp_roi roi;
        rp_status status = rp_read_roi(job, row, &roi);
        if (status.fault)
            return status;
        if (roi.elsewhere)
            continue;
        rp_box *box = w->boxes + count++;
        box->row = row;
        box->image = roi.image;
        if (!rp_plan_bins(job, &roi, w->draft, w->taps + taps, box))
            return (rp_status){.fault = RP_NO_ROOM, .row = row};
        taps += axis_taps(&box->y) + axis_taps(&box->x);
        covered += area(box);
    }

    float cells = (float)least(job->x.count, count) * (float)(job->x.height * job->x.width);
    float unshared = covered > cells ? cells / covered : 1;
    const float visits[ROUTES] = {
        [ROUTE_TILES] = (float)ceil_div(machine->channels, machine->tile_channels),
        [ROUTE_ROWS] = (float)ceil_div(machine->channels, job->x.block),
        [ROUTE_POINTS] = (float)ceil_div(machine->channels, machine->vector_floats),
    };
    *batch = (rp_batch){.next_row = row};
    for (ptrdiff_t i = 0; i < count; i++) {
        rp_route route = choose_route(job, machine, w, w->boxes + i, visits, unshared);
        /* Position-sensitive boxes all take one route, which wants them by image. */
        uint32_t key = job->op->position_sensitive ? (uint32_t)w->boxes[i].image : route;
        w->order[i] = pair_of(key, (uint32_t)i);
        for (int later = (int)route + 1; later <= ROUTES; later++)
            batch->starts[later]++;
    }
    rp_sort(w->order, w->spare, count);
    return (rp_status){.fault = RP_OK};
}
