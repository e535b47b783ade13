/* The route from float32 planes to float32 planes, for boxes that share few cells or have few
 * channels: see loops/planes.c. It wins on the `few` workload. */
#include "pooling/route.h"

/* A panel is planned once for this many channels, whose cells stay in cache for the next. */
enum { PANEL_CHANNELS = 64 };

static void run(const rp_run *r, ptrdiff_t count) {
    EACH_PART (channels, r->channels.start, r->channels.stop, PANEL_CHANNELS)
        for (ptrdiff_t position = 0; position < count; position++)
            r->loops.pool_planes(r->job, box_in_order(&r->w, position), channels);
}

static bool suits(const rp_run *r) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    return is_plain(r->job) && x->type == RP_F32 && out->type == RP_F32 && x->block == 1 &&
           out->block == 1 && out->width >= QUAD;
}

static bool takes(const rp_run *r, const rp_box *box) {
    if (box->has_empty_bins || most(box->y.length, box->x.length) > MOST_PANEL_TAPS)
        return false;
    const ptrdiff_t lanes = r->loops.vector_floats;
    for (ptrdiff_t bin = 0; bin < box->x.stop; bin += lanes) {
        ptrdiff_t vectors = extent_of_panel(&box->x, bin, lanes).vectors;
        if (vectors > MOST_PANEL_VECTORS || vectors * lanes > r->job->x.width)
            return false;
    }
    return true;
}

/* Instructions for each of these, in one panel of one plane. */
enum { ROW = 10, ROW_TAP = 3, COLUMN_TAP = 1 };
#define VECTOR_OF_TAP 1.5f
/* A panel's cells seldom start where a vector does. */
#define SPARE_VECTORS 0.6f
/* Tiles read a crowded map once and in order, and write a large output in whole lines. Instructions
 * do not show that, and it outweighs them unless most of a tile's lanes would be idle. */
#define SCATTERED_TRAFFIC 4.0f
#define CROWDED 0.5f
/* Without a shuffle instruction, each lane is moved on its own. */
#define SCALAR_SHUFFLE 6.0f

static float cost(const rp_run *r, const rp_box *box) {
    const ptrdiff_t lanes = r->loops.vector_floats, width = r->job->out.width,
                    channels = range_size(r->channels);
    const float vectors =
        VECTOR_OF_TAP * (SPARE_VECTORS + (float)axis_cells(&box->x) / (float)most(width, lanes));
    const float shuffles = r->job->backend == RP_SCALAR ? SCALAR_SHUFFLE * vectors : vectors;
    const float row = ROW + (float)box->y.length * (ROW_TAP + vectors) +
                      (float)box->x.length * (COLUMN_TAP + shuffles);
    const bool scattered =
        (r->large_output || r->crowding > CROWDED) && 2 * channels >= LINE_FLOATS;
    return (float)(ceil_div(width, lanes) * box->y.stop) * (float)(channels + 1) * row *
           (scattered ? SCATTERED_TRAFFIC : 1);
}

const rp_route rp_planes_route = {"planes", suits, takes, cost, run};
