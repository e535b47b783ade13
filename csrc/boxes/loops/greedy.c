/* Greedy NMS. Each box, by falling score, looks among the kept boxes of its group for one that
 * suppresses it, and joins them if there is none. */
#include "boxes/loops/leaves.h"

/* So few boxes are tested one by one sooner than a search is set up. */
enum { SHORT_LIST = 2 };
/* Between two looks for Ctrl-C. */
enum { ITEMS_PER_LOOK = 16 };

typedef struct {
    const rp_nms_boxes *boxes;
    uint32_t item, suppressor;
    bool any_will_do;
} suppressor_search;

INLINE bool suppresses(const rp_nms_boxes *boxes, uint32_t earlier, uint32_t later) {
    const rp_nms *job = &boxes->job;
    if (job->rule == RP_IOU)
        return iou_of_rows(job->boxes, job->boxes_f64, row_of(boxes, earlier),
                           row_of(boxes, later)) > job->iou_threshold;
    const rp_rotated_shape *a = boxes->shapes + earlier, *b = boxes->shapes + later;
    return job->rule == RP_PROBIOU
               ? rp_gaussians_within(&a->gaussian, &b->gaussian, boxes->distance_limit)
               : rp_rotated_iou(&a->polygon, &b->polygon) > job->iou_threshold;
}

static bool try_suppressor(void *context, uint32_t other) {
    suppressor_search *search = context;
    search->boxes->index.interrupt->work += PAIR_WORK;
    if (other > search->suppressor || !suppresses(search->boxes, other, search->item))
        return false;
    search->suppressor = other;
    return search->any_will_do;
}

/* Makes a tree with slots for this item and the rest of its group, and measures them for it. */
NOINLINE void switch_to_tree(rp_nms_boxes *boxes, rp_box_group *members, uint32_t item) {
    ptrdiff_t expected = 0;
    do {
        boxes->kinds[item] = (uint8_t)rp_measure_item(boxes, item);
        if (boxes->kinds[item] == RP_BOUNDED)
            boxes->index.pairs[expected++] = item;
    } while ((item = next_in_group(boxes, item)) &&
             !interrupted(boxes->index.interrupt, PAIR_WORK));
    rp_build_tree(&boxes->index, members, expected);
}

INLINE float iou_with_slot(const rp_box_index *index, ptrdiff_t slot, const rp_bounds *box) {
    const float other[4] = {index->x1[slot], index->y1[slot], index->x2[slot], index->y2[slot]};
    return iou_f32(other, box->corners);
}

/* For a list whose bounds are the boxes themselves. */
INLINE uint32_t first_overlap(const rp_box_index *index, rp_box_group *members,
                              const rp_bounds *box, double threshold) {
    const ptrdiff_t start = members->start, end = start + (ptrdiff_t)members->length;
    if (end - start <= SHORT_LIST) {
        for (ptrdiff_t slot = start; slot < end; slot++)
            if (iou_with_slot(index, slot, box) > threshold)
                return index->items[slot];
        return NO_ITEM;
    }
    for (ptrdiff_t leaf = start; leaf < end; leaf += FAN_OUT)
        for (unsigned lanes = leaf_lanes(index, box, leaf); lanes; lanes &= lanes - 1) {
            const ptrdiff_t slot = leaf + __builtin_ctz(lanes);
            if (slot < end && iou_with_slot(index, slot, box) > threshold) {
                count_work(index, members, leaf);
                return index->items[slot];
            }
        }
    count_work(index, members, end);
    return NO_ITEM;
}

/* Records what became of an item whose box is finite. Returns whether it is kept. */
INLINE bool settle(const rp_nms_boxes *boxes, uint32_t item, uint32_t suppressor, ptrdiff_t *kept) {
    const rp_nms *job = &boxes->job;
    if (suppressor != NO_ITEM) {
        if (job->leaders)
            job->leaders[row_of(boxes, item)] = job->leaders[row_of(boxes, suppressor)];
        return false;
    }
    if (*kept == job->max_output)
        return false;
    job->kept[(*kept)++] = row_of(boxes, item);
    if (job->leaders)
        job->leaders[row_of(boxes, item)] = row_of(boxes, item);
    return true;
}

/* The usual case, which makes no call: float32 corners in a group that is still a list. */
INLINE void visit_plain(const rp_nms_boxes *boxes, rp_box_group *members, uint32_t item,
                        ptrdiff_t *kept) {
    rp_bounds box;
    const rp_box_kind kind = measure_plain(boxes, item, &box);
    if (kind == RP_BOUNDED) {
        const double threshold = boxes->job.iou_threshold;
        if (settle(boxes, item, first_overlap(&boxes->index, members, &box, threshold), kept))
            append_to_list(&boxes->index, members, item, boxes->index.bounds[item] = box);
    } else if (kind == RP_NO_AREA) {
        settle(boxes, item, NO_ITEM, kept);
    }
}

/* Returns the new number of kept boxes. */
NOINLINE ptrdiff_t visit_any(rp_nms_boxes *boxes, rp_box_group *members, uint32_t item,
                             ptrdiff_t kept) {
    const rp_nms *job = &boxes->job;
    if (wants_tree(members, job->eager_trees))
        switch_to_tree(boxes, members, item);
    if (interrupted(boxes->index.interrupt, 0))
        return kept;
    const rp_box_kind kind = members->root ? boxes->kinds[item] : rp_measure_item(boxes, item);
    if (kind == RP_NOT_FINITE)
        return kept;
    const bool indexed = kind == RP_BOUNDED && job->iou_threshold < 1;
    /* A list gives the best suppressor first. A tree gives them in any order. */
    suppressor_search search = {boxes, item, NO_ITEM, !members->root || !job->leaders};
    if (indexed)
        PER_BACKEND(rp_search_index)(&boxes->index, members, boxes->index.bounds + item,
                                     try_suppressor, &search);
    const bool keep = settle(boxes, item, search.suppressor, &kept);
    if (indexed && (keep || job->rule == RP_PROBIOU))
        rp_index_add(&boxes->index, members, item);
    return kept;
}

ptrdiff_t PER_BACKEND(rp_greedy)(rp_nms_boxes *boxes) {
    const rp_nms_boxes b = *boxes; /* which the stores cannot alias */
    const bool plain = is_plain(&b.job) && b.job.iou_threshold < 1;
    /* Clusters go on gaining members after the last box has been kept. */
    const ptrdiff_t enough = b.job.leaders ? PTRDIFF_MAX : b.job.max_output;
    ptrdiff_t kept = 0;
    for (uint32_t item = 0; item < (uint32_t)b.count && kept < enough; item++) {
        if (item % ITEMS_PER_LOOK == 0 &&
            interrupted(b.index.interrupt, ITEMS_PER_LOOK * PAIR_WORK))
            break;
        rp_box_group *members = group_of_item(&b, item);
        if (plain && !members->root && !wants_tree(members, b.job.eager_trees))
            visit_plain(&b, members, item, &kept);
        else
            kept = visit_any(boxes, members, item, kept);
    }
    return kept;
}
