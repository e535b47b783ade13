/* Planning a batch of boxes: their taps, and the route that each takes. */
#include "emit.h"

/* Of routes that cost the same, the first wins. */
static const rp_route *const ROUTES[] = {
    &rp_long_route, &rp_bytes_route,  &rp_singles_route, &rp_tiles_route,   &rp_direct_route,
    &rp_rows_route, &rp_points_route, &rp_planes_route,  &rp_samples_route,
};
enum {
    ROUTE_COUNT = sizeof ROUTES / sizeof *ROUTES,
    LONG_ROUTE = 0,
    SAMPLES_ROUTE = ROUTE_COUNT - 1
};

const char *rp_route_name(int route) { return route < ROUTE_COUNT ? ROUTES[route]->name : NULL; }

/* `suitable` has a bit for each route that suits the job. One of them always takes the box. */
static int cheapest_route(const rp_run *r, unsigned suitable, const rp_box *box) {
    int best = -1;
    for (float least_cost = INFINITY; suitable && least_cost > 0; suitable &= suitable - 1) {
        const int route = __builtin_ctz(suitable);
        const rp_route *it = ROUTES[route];
        const float cost = it->cost ? it->cost(r, box) : 0;
        if (cost < least_cost && (!it->takes || it->takes(r, box))) {
            best = route;
            least_cost = cost;
        }
    }
    return best;
}

static int choose_route(const rp_run *r, unsigned suitable, const rp_box *box) {
    unsigned forced = r->job->forced_route & suitable;
    int route = forced ? cheapest_route(r, forced | (suitable & 1 << LONG_ROUTE), box) : -1;
    return route < 0 ? cheapest_route(r, suitable, box) : route;
}

static rp_status plan_boxes(rp_run *r, rp_range *rows) {
    const rp_workspace *w = &r->w;
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t tap_limit = w->tap_room - most_box_taps(r->job);
    float area = 0;
    r->boxes = 0;
    for (ptrdiff_t taps = 0;
         rows->start < rows->stop && r->boxes < w->box_room && taps <= tap_limit;) {
        rp_box *box = w->boxes + r->boxes;
        rp_status status = w->grids
                               ? rp_plan_grid(r->job, rows->start++, w->grids + r->boxes, box)
                               : rp_plan_box(r->job, rows->start++, w->draft, w->taps + taps, box);
        if (status.fault)
            return status;
        if (box->elsewhere)
            continue;
        r->boxes++;
        taps += axis_taps(&box->y) + axis_taps(&box->x);
        area += box_area(box);
    }
    r->crowding = area / ((float)clamp(r->boxes, 1, x->count) * (float)x->height * (float)x->width);
    return (rp_status){.fault = RP_OK};
}

rp_status rp_pool_batch(rp_run *r, rp_range *rows) {
    rp_status status = plan_boxes(r, rows);
    if (status.fault)
        return status;

    unsigned suitable = 0;
    for (int route = 0; route < ROUTE_COUNT; route++)
        suitable |= (unsigned)ROUTES[route]->suits(r) << route;
    if (suitable >> SAMPLES_ROUTE) /* the others need taps */
        suitable = 1 << SAMPLES_ROUTE;
    ptrdiff_t counts[ROUTE_COUNT] = {0};
    rp_pair *order = r->w.order;
    for (ptrdiff_t i = 0; i < r->boxes; i++) {
        int route = choose_route(r, suitable, r->w.boxes + i);
        order[i] = pair_of((uint32_t)route, (uint32_t)i);
        counts[route]++;
        status.routes |= 1u << route;
    }
    if (status.routes & (status.routes - 1))
        rp_sort(order, r->w.spare, r->boxes);

    for (int route = 0; route < ROUTE_COUNT; r->w.order += counts[route++])
        if (counts[route])
            ROUTES[route]->run(r, counts[route]);
    r->w.order = order;
    if (r->job->op->fill != 0)
        rp_extrapolate(r);
    return status;
}
