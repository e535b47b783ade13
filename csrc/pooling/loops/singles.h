/* Jobs with only a few values a box, such as the mean depth in each. Sorting boxes and choosing
 * their routes would take longer than the pooling, so each is planned and pooled on its own. */
#ifndef RP_SINGLES_H
#define RP_SINGLES_H

#include "pooling/plan.h"
#include "samples.h"

/* The other routes spend about this many values' worth on each box, and once more on starting. */
enum { FEW_VALUES = 8 };

INLINE bool has_few_values(const rp_job *job, rp_window window) {
    const ptrdiff_t boxes = window.roi_stop - window.roi_start;
    const ptrdiff_t channels = window.channel_stop - window.channel_start;
    return job->x.type == RP_F32 && job->out.type == RP_F32 && job->x.block == 1 &&
           !job->argmax.data && !job->op->position_sensitive &&
           boxes * channels * job->out.height * job->out.width <= (boxes + 1) * FEW_VALUES;
}

INLINE float first_lane(vec v) { return READ_AS(float, &v); }

/* The cells of a bin are a rectangle. Its last vectors overlap those before them. */
INLINE float bin_maximum(const source *from, const sampling *bin) {
    const rp_tap *y = bin->rows, *x = bin->columns;
    const ptrdiff_t size = sizeof(float), pitch = from->row_bytes;
    const ptrdiff_t bytes = (x[bin->column_count - 1].cell - x->cell + 1) * size;
    const char *row = bin->cells + y->cell * pitch + x->cell * size;
    const char *last = bin->cells + y[bin->row_count - 1].cell * pitch + x->cell * size;
    vec peak = vec_splat(-FLT_MAX);
    if (bytes < (ptrdiff_t)sizeof(vec)) {
        for (; row <= last; row += pitch)
            for (ptrdiff_t i = 0; i < bytes; i += size)
                peak = vec_max(peak, vec_splat(READ_AS(float, row + i)));
        return first_lane(peak);
    }
    for (; row <= last; row += pitch) {
        for (ptrdiff_t i = 0; i < bytes - (ptrdiff_t)sizeof(vec); i += sizeof(vec))
            peak = vec_max(peak, vec_load(row + i));
        peak = vec_max(peak, vec_load(row + bytes - sizeof(vec)));
    }
    float lanes[VEC_FLOATS], best = -FLT_MAX;
    vec_store((char *)lanes, peak);
    UNROLL for (int i = 0; i < VEC_FLOATS; i++) best = lanes[i] > best ? lanes[i] : best;
    return best;
}

INLINE float bin_sum(const source *from, sampling bin, bool is_long) {
    vec total;
    bin.to.data = (char *)&total;
    if (is_long)
        sum_bins(RP_F32, COMPENSATED, 0, 0, from, &bin);
    else if (bin.row_count == 4) /* two samples, apart */
        sum_bins(RP_F32, LONE, 4, 0, from, &bin);
    else
        sum_bins(RP_F32, LONE, 0, 0, from, &bin);
    return first_lane(total);
}

INLINE float bin_value(const rp_operator *op, const source *from, const rp_box *box,
                       const char *cells, ptrdiff_t i, ptrdiff_t j) {
    if (box->has_empty_bins && (bin_is_empty(&box->y, i) || bin_is_empty(&box->x, j)))
        return 0;
    sampling bin = {.rows = bin_taps(&box->y, i),
                    .columns = bin_taps(&box->x, j),
                    .row_count = box->y.length,
                    .column_count = box->x.length,
                    .bins = 1,
                    .cells = cells};
    return takes_maximum(op) ? bin_maximum(from, &bin) : bin_sum(from, bin, has_long_sums(box));
}

NOINLINE rp_status pool_singly(const rp_job *job, rp_window window, const rp_workspace *w) {
    const rp_tensor x = job->x, out = job->out;
    const ptrdiff_t size = sizeof(float);
    const source from = {.type = RP_F32, .row_bytes = x.width * size, .pixel_bytes = size};
    for (ptrdiff_t row = window.roi_start; row < window.roi_stop; row++) {
        rp_box box;
        rp_status status = rp_plan_box(job, row, w->draft, w->taps, &box);
        if (status.fault)
            return status;
        for (ptrdiff_t c = window.channel_start; c < window.channel_stop && !box.elsewhere; c++) {
            const char *cells =
                channel_at(&x, box.image, c) + box.y.low * from.row_bytes + box.x.low * size;
            char *to = channel_at(&out, row, c);
            for (ptrdiff_t i = 0; i < out.height; i++)
                for (ptrdiff_t j = 0; j < out.width; j++, to += pixel_bytes(&out)) {
                    float value = bin_value(job->op, &from, &box, cells, i, j);
                    memcpy(to, &value, sizeof value);
                }
        }
    }
    return (rp_status){.fault = RP_OK};
}

#endif
