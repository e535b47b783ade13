/* The route for float32 planes with only a few values a box, such as the mean depth in each. It
 * prepares nothing, and wins on the shapes of the `sweep` suite that pool one channel to 1x1. */
#include "pooling/route.h"

/* The other routes spend about this many values' worth on each box, and once more on starting. */
enum { FEW_VALUES = 8 };

static void run(const rp_run *r, ptrdiff_t count) {
    for (ptrdiff_t position = 0; position < count; position++)
        r->loops.pool_singly(r->job, box_in_order(&r->w, position), r->channels);
}

static bool suits(const rp_run *r) {
    const rp_job *job = r->job;
    return is_plain(job) && job->x.type == RP_F32 && job->out.type == RP_F32 && job->x.block == 1;
}

static bool takes(const rp_run *r, const rp_box *box) { return (void)r, !box->has_empty_bins; }

/* With few values, even pricing the other routes would cost too much. */
static float cost(const rp_run *r, const rp_box *box) {
    const float values =
        (float)range_size(r->channels) * (float)(r->job->out.height * r->job->out.width);
    return (void)box,
           (float)r->boxes * values <= (float)((r->boxes + 1) * FEW_VALUES) ? 0 : FLT_MAX;
}

const rp_route rp_singles_route = {"singles", suits, takes, cost, run};
