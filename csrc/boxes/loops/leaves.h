/* Testing one box against the 16 of a leaf of a box index. */
#ifndef RP_BOXES_LOOPS_LEAVES_H
#define RP_BOXES_LOOPS_LEAVES_H

#include "boxes/loops.h"
#include "simd.h"

_Static_assert((int)FAN_OUT == (int)LINE_FLOATS, "a leaf is one group of vectors");

/* Negative where they are apart. */
INLINE group shared_lengths(const float *lows, const float *highs, float low, float high) {
    group starts = group_load((const char *)lows), ends = group_load((const char *)highs);
    EACH_VEC (i)
        ends.val[i] =
            vec_sub(vec_min(vec_splat(high), ends.val[i]), vec_max(vec_splat(low), starts.val[i]));
    return ends;
}

/* Quotas are never negative, so only one of the two lengths needs to be kept from being so. */
INLINE unsigned over_quota(group widths, group heights, const float *quotas, float quota) {
    group over = group_load((const char *)quotas);
    EACH_VEC (i)
        over.val[i] = vec_above(vec_mul(vec_max(vec_splat(0), widths.val[i]), heights.val[i]),
                                vec_add(over.val[i], vec_splat(quota)));
    return group_bits(over);
}

INLINE unsigned leaf_lanes(const rp_box_index *index, const rp_bounds *box, ptrdiff_t slot) {
    const float *c = box->corners;
    return over_quota(shared_lengths(index->x1 + slot, index->x2 + slot, c[0], c[2]),
                      shared_lengths(index->y1 + slot, index->y2 + slot, c[1], c[3]),
                      index->quota + slot, box->quota);
}

INLINE void count_work(const rp_box_index *index, rp_box_group *members, ptrdiff_t last_slot) {
    const int64_t leaves = (last_slot - (ptrdiff_t)members->start) >> FAN_OUT_BITS;
    members->vectors_searched += leaves * GROUP_VECS;
    index->interrupt->work += leaves * LEAF_WORK;
}

#endif
