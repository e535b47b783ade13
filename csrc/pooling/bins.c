/* The float32 expressions here follow the reference implementations operation by operation.
 * Reordering or fusing one moves the edges of bins. */
#include "bins.h"
#include "quick_bins.h"

/* One axis of a box, to be cut into `bins` on a map of `size` cells. */
typedef struct {
    float from, to, scale, gain;
    int32_t size, bins;
} side;

/* Widens an axis to take in a bin that has `length` taps within the cells [low, high). */
INLINE void include_bin(rp_axis *axis, int32_t bin, int32_t length, int32_t low, int32_t high) {
    if (axis->length == 0)
        axis->start = bin;
    axis->stop = bin + 1;
    axis->length = (int32_t)most(axis->length, length);
    axis->low = (int32_t)least(axis->low, low);
    axis->high = (int32_t)most(axis->high, high);
}

/* roundf, without the call that it is on x86. In double, adding the half is exact enough. */
static int32_t round_away(float v) { return (int32_t)((double)v + copysign(0.5, v)); }

/* A side of a box that is rounded to whole cells. */
typedef struct {
    int32_t origin;
    float length;
} extent;

INLINE extent whole_cells(const rp_operator *op, side s) {
    int32_t origin = round_away(s.from * s.scale);
    int32_t span = round_away(s.to * s.scale) - origin + (op->rule == RP_CAFFE);
    if (op->rule == RP_ACL) /* the bound only matters if the difference overflows */
        span = round_away(fminf(fmaxf((s.to - s.from) * s.scale, 0), 0x1p26f));
    return (extent){origin, (float)most(span, 1)};
}

/* Bins that are runs of whole cells. */
INLINE void draft_runs(const rp_operator *op, side s, rp_draft draft, rp_axis *axis) {
    const extent box = whole_cells(op, s);
    const int32_t origin = box.origin;
    const float length = box.length, bins = (float)s.bins, step = length / bins;
    /* Position-sensitive pooling never reads the last row or column. */
    int32_t limit = s.size - (op->rule == RP_AVERAGE);
    for (int32_t bin = 0, used = 0; bin < s.bins; draft.ends[bin++] = used) {
        float here = (float)bin, next = (float)(bin + 1);
        int32_t low = (int32_t)(op->rule == RP_ACL ? here / bins * length : here * step);
        int32_t high = op->rule == RP_ACL ? (int32_t)(next / bins * length) : round_up(next * step);
        low = (int32_t)clamp(origin + low, 0, limit);
        high = (int32_t)clamp(origin + high, 0, limit);
        if (low >= high)
            continue;
        /* Bins barely overlap, so the draft has room: see most_taps. */
        include_bin(axis, bin, high - low, low, high);
        for (int32_t cell = low; cell < high; cell++)
            draft.taps[used++] = takes_maximum(op)
                                     ? (rp_tap){cell, .place = cell + 1}
                                     : (rp_tap){cell, .weight = 1 / (float)(high - low)};
    }
}

INLINE rp_bin_samples first_bin_of(const rp_operator *op, side s) {
    const float shift = op->aligned ? 0.5f : 0, origin = s.from * s.scale - shift;
    return first_bin(op, origin, (s.to * s.scale - shift) - origin, s.bins);
}

/* Samples are numbered so that they rise even in a mirrored box. */
static float sample_at(rp_bin_samples s, int32_t index) {
    float j = s.step < 0 ? (float)(s.count - 1 - index) + 0.5f : (float)index + 0.5f;
    return s.origin + (j * s.step) / (float)s.count;
}

/* A bin can have millions of samples before the map begins. */
static int32_t first_sample_on_map(rp_bin_samples s) {
    int32_t low = 0, high = s.origin >= 0 && s.step >= 0 ? 0 : s.count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (sample_at(s, middle) < -1)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

INLINE rp_tap weighted(int32_t cell, double weight, double share) {
    return (rp_tap){.cell = cell, .weight = (float)(weight * share)};
}

/* Writes one tap for each cell that the samples touch, and returns how many. */
INLINE int32_t merge_samples(rp_bin_samples s, int32_t size, double share, rp_tap *taps) {
    int32_t count = 0, cell = -1;
    double near = 0, far = 0; /* the weights so far of `cell` and of the next one */
    for (int32_t index = first_sample_on_map(s);; index++) {
        float at = index < s.count ? sample_at(s, index) : INFINITY;
        bool done = at > (float)size;
        sample_position next = done ? (sample_position){.cell = INT32_MAX} : locate(at, size);
        for (; cell < next.cell && near > 0; cell++, near = far, far = 0)
            taps[count++] = weighted(cell, near, share);
        if (done)
            return count;
        cell = next.cell;
        near += 1 - next.fraction;
        far += next.fraction;
    }
}

/* Bins that average bilinear samples. */
INLINE bool draft_samples(const rp_operator *op, side s, rp_draft draft, rp_axis *axis,
                          rp_box *box) {
    const rp_bin_samples first = first_bin_of(op, s);
    const float origin = first.origin, step = first.step;
    const int32_t count = first.count;
    if (count == 0)
        return true;
    const float end = origin + step * (float)s.bins, last = (float)s.size * 0.999f;
    box->overhangs |= !(origin > -0.75f && end > -0.75f && origin < last && end < last);
    double share = (double)s.gain / count;
    ptrdiff_t room = most_taps(s.size, s.bins) - s.size; /* no bin has more taps than cells */
    for (int32_t bin = 0, used = 0; bin < s.bins; bin++) {
        if (used > room)
            return false;
        rp_tap *taps = draft.taps + used;
        int32_t merged = merge_samples((rp_bin_samples){origin + (float)bin * step, step, count},
                                       s.size, share, taps);
        draft.ends[bin] = used += merged;
        if (merged)
            include_bin(axis, bin, merged, taps[0].cell, taps[merged - 1].cell + 1);
    }
    return true;
}

INLINE float crop_step(side s) { return ((s.to - s.from) * s.scale) / (float)most(s.bins - 1, 1); }

/* Bins of one sample, from one corner of the box to the other. The last is at the corner itself,
 * where rounding cannot take it off the map. */
INLINE void draft_crop(const rp_operator *op, side s, rp_draft draft, rp_axis *axis) {
    const float first = s.from * s.scale;
    const float last = (s.bins > 1 ? s.to : 0.5f * (s.from + s.to)) * s.scale;
    const float step = crop_step(s);
    for (int32_t bin = 0, used = 0; bin < s.bins; draft.ends[bin++] = used) {
        const float at = bin < s.bins - 1 ? first + (float)bin * step : last;
        if (!(at >= 0 && at <= s.scale))
            continue;
        const sample_position here =
            locate(op->rule == RP_CROP_NEAREST ? (float)round_away(at) : at, s.size);
        const int32_t length = 1 + (here.fraction > 0);
        draft.taps[used++] = weighted(here.cell, 1 - here.fraction, s.gain);
        if (length > 1)
            draft.taps[used++] = weighted(here.cell + 1, here.fraction, s.gain);
        include_bin(axis, bin, length, here.cell, here.cell + length);
    }
}

/* Gives each drafted bin the same number of taps. Returns whether an empty bin lies between others.
 */
INLINE bool pad_bins(const rp_operator *op, rp_draft draft, const rp_axis *axis) {
    bool gaps = false;
    rp_tap *tap = axis->taps;
    const int32_t length = axis->length, base = axis->low;
    for (int32_t bin = axis->start, next = 0; bin < axis->stop; bin++) {
        const rp_tap *end = tap + length;
        rp_tap last = {0};
        gaps |= next == draft.ends[bin];
        for (const int32_t stop = draft.ends[bin]; next < stop; *tap++ = last) {
            last = draft.taps[next++];
            last.cell -= base;
        }
        if (!takes_maximum(op))
            last.weight = 0;
        while (tap < end)
            *tap++ = last;
    }
    return gaps;
}

/* Any axis, by any rule. */
NOINLINE bool plan_slowly(const rp_operator *op, side s, rp_draft draft, rp_axis *planned,
                          rp_box *box) {
    rp_axis axis = {.taps = planned->taps, .low = INT32_MAX};
    if (op->rule >= RP_CROP_BILINEAR)
        draft_crop(op, s, draft, &axis);
    else if (op->rule != RP_ALIGN)
        draft_runs(op, s, draft, &axis);
    else if (!draft_samples(op, s, draft, &axis, box))
        return false;
    if (axis_taps(&axis) > most_taps(s.size, s.bins))
        return false;
    box->has_empty_bins |= pad_bins(op, draft, &axis) || axis_bins(&axis) < s.bins;
    *planned = axis;
    return true;
}

INLINE bool plan_axis(const rp_operator *op, side s, rp_draft draft, rp_tap *taps, rp_axis *axis,
                      rp_box *box) {
    axis->taps = taps;
    if (op->rule == RP_CAFFE) {
        const extent cells = whole_cells(op, s);
        if (quick_runs(cells.origin, cells.length / (float)s.bins, s.size, s.bins, draft, axis))
            return true;
    } else if (op->rule == RP_ALIGN) {
        const rp_bin_samples first = first_bin_of(op, s);
        if ((first.count == 1 || first.count == 2) &&
            quick_samples(first, s.gain, s.size, s.bins, draft, axis))
            return true;
    } else if (op->rule == RP_CROP_BILINEAR) {
        if (quick_crop(s.from * s.scale, crop_step(s), s.to * s.scale, s.gain, s.size, s.bins,
                       axis))
            return true;
    }
    return plan_slowly(op, s, draft, axis, box);
}

rp_status rp_plan_box(const rp_job *job, ptrdiff_t row, rp_draft draft, rp_tap *taps, rp_box *box) {
    rp_roi roi;
    rp_status status = rp_read_roi(job, row, &roi);
    if (status.fault)
        return status;
    box->row = row;
    box->image = roi.image;
    box->has_empty_bins = box->overhangs = false;
    box->elsewhere = roi.elsewhere;
    if (roi.elsewhere)
        return (rp_status){.fault = RP_OK};

    const rp_operator *op = job->op;
    const side y = {
        roi.y1, roi.y2, op->scale_y, op->gain, (int32_t)job->x.height, (int32_t)job->out.height};
    const side x = {roi.x1, roi.x2, op->scale_x, 1, (int32_t)job->x.width, (int32_t)job->out.width};
    if (!plan_axis(op, y, draft, taps, &box->y, box) ||
        !plan_axis(op, x, draft, taps + axis_taps(&box->y), &box->x, box))
        return (rp_status){.fault = RP_NO_ROOM, .row = row};
    if (roi.blank || box->y.length == 0 || box->x.length == 0) {
        box->y = box->x = (rp_axis){.taps = taps};
        box->has_empty_bins = true;
    }
    return (rp_status){.fault = RP_OK};
}
