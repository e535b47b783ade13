/* What hard and soft NMS share: the rows that take part, their groups, and their bounds. */
#ifndef RP_BOXES_NMS_BOXES_H
#define RP_BOXES_NMS_BOXES_H

#include "boxes/box_index.h"
#include "boxes/nms.h"
#include "boxes/rotated.h"

/* What one exact test of a pair counts for between polls for Ctrl-C. */
enum { PAIR_WORK = 64 };

typedef union {
    rp_rotated polygon;
    rp_gaussian gaussian;
} rp_rotated_shape;

/* The rows that pass the score threshold are the items of the index, numbered from 0. */
typedef struct {
    rp_nms job;
    ptrdiff_t count;
    rp_pair *rows;            /* by item: its group, if there are groups, and its row */
    uint32_t *next;           /* by item, if there are groups: the next of its group, or 0 */
    uint8_t *kinds;           /* by item, for the caller to fill */
    rp_rotated_shape *shapes; /* by item, for the rotated rules */
    rp_box_group *groups;
    rp_box_index index;
    const rp_box_loops *loops;
    rp_rotated frame;      /* whose centre and axes the bounds use */
    double distance_limit; /* for ProbIoU */
    float quota_per_area;
} rp_nms_boxes;

/* A box without area overlaps nothing, so it stays out of the index. */
typedef enum { RP_NOT_FINITE, RP_NO_AREA, RP_BOUNDED } rp_box_kind;

void rp_lay_out_nms(rp_nms_boxes *boxes, const rp_nms *job, arena *memory);

/* Whether the bytes of a layout could wrap around, as on a 32-bit system. */
INLINE bool too_large(const rp_nms *job) {
    return most(job->count, job->groups ? job->group_count : 0) > PTRDIFF_MAX / 128;
}

/* Numbers the items by falling score if `sorted`, and otherwise by row. Returns false if it was
 * interrupted. */
bool rp_list_items(rp_nms_boxes *boxes, bool sorted, const rp_box_loops *loops,
                   rp_interrupt *interrupt);

/* Fills an item's bounds, if it has any, and its shape. */
rp_box_kind rp_measure_item(rp_nms_boxes *boxes, uint32_t item);

INLINE ptrdiff_t row_of(const rp_nms_boxes *boxes, uint32_t item) {
    return pair_payload(boxes->rows[item]);
}
INLINE rp_box_group *group_of_item(const rp_nms_boxes *boxes, uint32_t item) {
    return boxes->groups + (boxes->job.groups ? pair_key(boxes->rows[item]) : 0);
}
/* Returns 0 after the last. */
INLINE uint32_t next_in_group(const rp_nms_boxes *boxes, uint32_t item) {
    return boxes->job.groups ? boxes->next[item] : item + 1 < (size_t)boxes->count ? item + 1 : 0;
}

/* A tiny quota may have been rounded up by more than its slack, so it is dropped. */
INLINE float quota_of(const rp_nms_boxes *boxes, float area) {
    const float quota = boxes->quota_per_area * area;
    return quota >= 1e-30f ? quota : 0;
}

/* The usual job, of float32 corners. They are their own bounds. */
INLINE bool is_plain(const rp_nms *job) { return job->rule == RP_IOU && !job->boxes_f64; }

INLINE rp_box_kind measure_plain(const rp_nms_boxes *boxes, uint32_t item, rp_bounds *bounds) {
    const float *row = (const float *)boxes->job.boxes + 4 * row_of(boxes, item);
    const float x1 = row[0], y1 = row[1], x2 = row[2], y2 = row[3], area = (x2 - x1) * (y2 - y1);
    if (x2 - x1 > 0 && area > 0 && area <= FLT_MAX) {
        *bounds = (rp_bounds){{x1, y1, x2, y2}, quota_of(boxes, area)};
        return RP_BOUNDED;
    }
    /* An area that overflows makes every IoU 0 or NaN, as no area does. */
    return isfinite(x1) && isfinite(y1) && isfinite(x2) && isfinite(y2) ? RP_NO_AREA
                                                                        : RP_NOT_FINITE;
}

#endif
