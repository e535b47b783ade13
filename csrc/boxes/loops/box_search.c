/* Searching a box index: one box against the 16 of a leaf or a node at a time. */
#include "boxes/loops/leaves.h"

typedef struct {
    const rp_box_index *index;
    const rp_bounds *box;
    ptrdiff_t end; /* of the group's slots */
    rp_visitor visit;
    void *context;
} query;

INLINE group at_most(group lengths, const float *limits) {
    const group limit = group_load((const char *)limits);
    EACH_VEC (i)
        lengths.val[i] = vec_min(lengths.val[i], limit.val[i]);
    return lengths;
}

typedef struct {
    ptrdiff_t slot;
    unsigned lanes;
} leaf_hits;

/* Returns the first leaf with any hit, from `slot` up to `stop`. Out of line, so that its vectors
 * need not outlive a call of the visitor. */
NOINLINE leaf_hits next_hits(const rp_box_index *index, const rp_bounds *box, ptrdiff_t slot,
                             ptrdiff_t stop) {
    unsigned lanes = 0;
    while (slot < stop && !(lanes = leaf_lanes(index, box, slot)))
        slot += FAN_OUT;
    return (leaf_hits){slot, lanes};
}

/* Visits the leaves from `slot` up to `stop`. Returns the slot that ended the search, or -1. */
INLINE ptrdiff_t search_leaves(const query *q, ptrdiff_t slot, ptrdiff_t stop) {
    while (slot < stop) {
        leaf_hits hits = next_hits(q->index, q->box, slot, stop);
        for (; hits.lanes; hits.lanes &= hits.lanes - 1) {
            const ptrdiff_t found = hits.slot + __builtin_ctz(hits.lanes);
            if (found < q->end && q->visit(q->context, q->index->items[found]))
                return found;
        }
        slot = hits.slot + FAN_OUT;
    }
    return -1;
}

static bool search_node(const query *q, const rp_node *node, ptrdiff_t start, uint32_t shift) {
    const float *c = q->box->corners;
    unsigned lanes =
        over_quota(at_most(shared_lengths(node->x1, node->x2, c[0], c[2]), node->width),
                   at_most(shared_lengths(node->y1, node->y2, c[1], c[3]), node->height),
                   node->quota, q->box->quota);
    for (; lanes; lanes &= lanes - 1) {
        const ptrdiff_t child = __builtin_ctz(lanes), slot = start + (child << shift);
        q->index->interrupt->work += LEAF_WORK;
        if (node->children ? search_node(q, node->children + child, slot, shift - FAN_OUT_BITS)
                           : search_leaves(q, slot, slot + 1) >= 0)
            return true;
    }
    return false;
}

void PER_BACKEND(rp_search_index)(const rp_box_index *index, rp_box_group *members,
                                  const rp_bounds *box, rp_visitor visit, void *context) {
    const ptrdiff_t start = members->start;
    const query q = {index, box, start + (ptrdiff_t)members->length, visit, context};
    if (members->root) {
        search_node(&q, members->root, start, members->shift);
        return;
    }
    const ptrdiff_t last = search_leaves(&q, start, q.end);
    count_work(index, members, last < 0 ? q.end : last);
}
