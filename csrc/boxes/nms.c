/* Greedy NMS. Each box, by falling score, looks among the kept boxes of its group for one that
 * suppresses it, and joins them if there is none. */
#include "boxes/nms_boxes.h"

/* So few boxes are tested one by one sooner than a search is set up. */
enum { SHORT_LIST = 2 };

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
NOINLINE void switch_to_tree(rp_nms_boxes *boxes, rp_box_group *members, uint8_t *kinds,
                             uint32_t item) {
    ptrdiff_t expected = 0;
    do {
        kinds[item] = (uint8_t)rp_measure_item(boxes, item);
        if (kinds[item] == RP_BOUNDED)
            boxes->index.pairs[expected++] = item;
    } while ((item = boxes->next[item]) && !interrupted(boxes->index.interrupt, PAIR_WORK));
    rp_build_tree(&boxes->index, members, expected);
}

INLINE uint32_t find_suppressor(const rp_nms_boxes *boxes, bool plain, rp_box_group *members,
                                uint32_t item) {
    const rp_box_index *index = &boxes->index;
    const rp_bounds *box = index->bounds + item;
    if (plain && members->length <= SHORT_LIST) {
        const uint32_t *others = index->items + members->start;
        for (uint32_t i = 0; i < members->length; i++)
            if (iou_f32(index->bounds[others[i]].corners, box->corners) > boxes->job.iou_threshold)
                return others[i];
        return NO_ITEM;
    }
    if (plain && !members->root)
        return boxes->loops->first_overlap(index, members, box, boxes->job.iou_threshold);
    /* A list gives the best suppressor first. A tree gives them in any order. */
    suppressor_search search = {boxes, item, NO_ITEM, !members->root || !boxes->job.leaders};
    boxes->loops->search(index, members, box, try_suppressor, &search);
    return search.suppressor;
}

/* `plain` is a constant, so that the usual job gets a loop of its own. Returns how many boxes it
 * kept. */
INLINE ptrdiff_t visit_items(rp_nms_boxes *boxes, bool plain, uint8_t *kinds) {
    const rp_nms job = boxes->job;
    const uint32_t count = (uint32_t)boxes->count;
    rp_interrupt *const interrupt = boxes->index.interrupt;
    ptrdiff_t kept = 0;
    /* Clusters go on gaining members after the last box has been kept. */
    for (uint32_t item = 0; item < count && (kept < job.max_output || job.leaders); item++) {
        rp_box_group *members = group_of_item(boxes, item);
        if (wants_tree(members, job.eager_trees))
            switch_to_tree(boxes, members, kinds, item);
        if (interrupted(interrupt, PAIR_WORK))
            break;
        const rp_box_kind kind = members->root ? kinds[item]
                                 : plain       ? measure_plain(boxes, item)
                                               : rp_measure_item(boxes, item);
        if (kind == RP_NOT_FINITE)
            continue;
        const bool indexed = kind == RP_BOUNDED && job.iou_threshold < 1;
        const uint32_t suppressor =
            indexed ? find_suppressor(boxes, plain, members, item) : NO_ITEM;
        const bool keep = suppressor == NO_ITEM && kept < job.max_output;
        if (keep)
            job.kept[kept++] = row_of(boxes, item);
        if (indexed && (keep || (!plain && job.rule == RP_PROBIOU)))
            rp_index_add(&boxes->index, members, item);
        if (job.leaders && (keep || suppressor != NO_ITEM))
            job.leaders[row_of(boxes, item)] =
                keep ? row_of(boxes, item) : job.leaders[row_of(boxes, suppressor)];
    }
    return kept;
}

/* Returns room for the kind of each item. */
static uint8_t *lay_out(rp_nms_boxes *boxes, const rp_nms *job, arena *memory) {
    rp_lay_out_nms(boxes, job, memory);
    return arena_take(memory, job->count, sizeof(uint8_t));
}

size_t rp_nms_scratch(const rp_nms *job) {
    rp_nms_boxes boxes;
    arena memory = arena_over(NULL);
    lay_out(&boxes, job, &memory);
    return arena_size(memory);
}

ptrdiff_t rp_suppress(const rp_nms *job, rp_backend backend, void *scratch,
                      rp_interrupt *interrupt) {
    rp_nms_boxes boxes;
    arena memory = arena_over(scratch);
    uint8_t *kinds = lay_out(&boxes, job, &memory);
    rp_list_items(&boxes, true, backend, interrupt);
    for (ptrdiff_t row = 0; job->leaders && row < job->count; row++)
        job->leaders[row] = -1;
    const ptrdiff_t kept =
        is_plain(job) ? visit_items(&boxes, true, kinds) : visit_items(&boxes, false, kinds);
    return boxes.index.interrupt->raised ? -1 : kept;
}
