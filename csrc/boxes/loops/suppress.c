/* Greedy non-maximum suppression. Each box, by falling score, is held against the boxes of its
 * group that have been kept, 16 at a time, until one suppresses it. */
#include "boxes/suppress.h"
#include "simd.h"

typedef struct {
    float x1, y1, x2, y2, area;
} corners;

INLINE vec vec_at(const float *p) { return vec_load((const char *)p); }

INLINE vec overlap(const float *lows, const float *highs, float low, float high) {
    vec length =
        vec_sub(vec_min(vec_splat(high), vec_at(highs)), vec_max(vec_splat(low), vec_at(lows)));
    return vec_max(vec_splat(0), length);
}

/* Returns the place of the first kept box that suppresses `box`, or -1.
 *
 * Division is slow on small cores, so the vectors test against a slightly lower threshold by
 * multiplying, and only the lanes that pass are divided as the reference does. */
INLINE ptrdiff_t find_suppressor(const rp_nms_memory *m, rp_shelf shelf, corners box,
                                 double threshold) {
    const vec nearly = vec_splat((float)threshold * 0.99f);
    for (ptrdiff_t at = shelf.start, end = at + shelf.count; at < end; at += LINE_FLOATS) {
        group shared, joint, close;
        EACH_VEC (i) {
            ptrdiff_t k = at + i * VEC_FLOATS;
            shared.val[i] = vec_mul(overlap(m->x1 + k, m->x2 + k, box.x1, box.x2),
                                    overlap(m->y1 + k, m->y2 + k, box.y1, box.y2));
            joint.val[i] =
                vec_sub(vec_add(vec_at(m->area + k), vec_splat(box.area)), shared.val[i]);
            close.val[i] = vec_at_least(shared.val[i], vec_mul(nearly, joint.val[i]));
        }
        unsigned lanes = group_bits(close);
        if (!lanes)
            continue;
        float intersections[LINE_FLOATS], unions[LINE_FLOATS];
        group_store((char *)intersections, shared);
        group_store((char *)unions, joint);
        for (; lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            if (at + lane < end && intersections[lane] / unions[lane] > threshold)
                return at + lane;
        }
    }
    return -1;
}

INLINE rp_shelf *shelf_of(const rp_nms *job, const rp_nms_memory *m, ptrdiff_t index) {
    return m->shelves + (job->groups ? job->groups[index] : 0);
}

/* Sorts the boxes that take part, gives each group room for all of its own, and counts them. */
static ptrdiff_t rank_boxes(const rp_nms *job, const rp_nms_memory *m) {
    ptrdiff_t count = 0;
    memset(m->shelves, 0, (size_t)job->group_count * sizeof(rp_shelf));
    for (ptrdiff_t i = 0; i < job->count; i++) {
        const float *box = job->boxes + 4 * i, score = job->scores[i];
        if (isnan(score) || score <= job->score_threshold ||
            !(isfinite(box[0]) && isfinite(box[1]) && isfinite(box[2]) && isfinite(box[3])))
            continue;
        m->order[count++] = pair_of(falling_key(score), (uint32_t)i);
        shelf_of(job, m, i)->count++;
    }
    for (ptrdiff_t g = 0, start = 0; g < job->group_count; g++) {
        ptrdiff_t room = m->shelves[g].count;
        m->shelves[g] = (rp_shelf){(uint32_t)start, 0};
        start += room;
    }
    rp_sort(m->order, m->spare, count);
    return count;
}

static ptrdiff_t suppress(const rp_nms *job, void *scratch) {
    arena memory = arena_over(scratch);
    const rp_nms_memory m = rp_lay_out_nms(job, &memory);
    ptrdiff_t count = rank_boxes(job, &m), kept = 0;
    /* Lanes past a shelf's end are ignored, but must not hold values that are slow to compute. */
    float *arrays[] = {m.x1, m.y1, m.x2, m.y2, m.area};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        memset(arrays[i], 0, (size_t)(count + LINE_FLOATS) * sizeof(float));

    /* Clusters go on gaining members after the last box has been kept. */
    for (ptrdiff_t n = 0; n < count && (kept < job->max_output || job->leaders); n++) {
        uint32_t index = pair_payload(m.order[n]);
        const float *c = job->boxes + 4 * (ptrdiff_t)index;
        corners box = {c[0], c[1], c[2], c[3], (c[2] - c[0]) * (c[3] - c[1])};
        rp_shelf *shelf = shelf_of(job, &m, index);
        ptrdiff_t place = find_suppressor(&m, *shelf, box, job->iou_threshold);
        if (place < 0 && kept < job->max_output) {
            place = shelf->start + shelf->count++;
            m.x1[place] = box.x1;
            m.y1[place] = box.y1;
            m.x2[place] = box.x2;
            m.y2[place] = box.y2;
            m.area[place] = box.area;
            job->kept[kept++] = m.index[place] = index;
        }
        if (place >= 0 && job->leaders)
            job->leaders[index] = m.index[place];
    }
    return kept;
}

const rp_overlap_table PER_BACKEND(rp_overlap) = {.nms = suppress};
