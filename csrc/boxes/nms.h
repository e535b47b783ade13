/* Non-maximum suppression, hard and soft. */
#ifndef RP_BOXES_NMS_H
#define RP_BOXES_NMS_H

#include "boxes/overlap.h"
#include "core/interrupt.h"

typedef enum {
    RP_IOU,         /* rows of x1, y1, x2, y2 */
    RP_ROTATED_IOU, /* rows of cx, cy, w, h, angle, by the overlap of the polygons */
    RP_PROBIOU,     /* the same rows as Gaussians; a box that was removed still removes others */
} rp_overlap_rule;

/* Arrays are dense. A row is dropped if its box is not finite or its score is NaN. */
typedef struct {
    rp_overlap_rule rule;
    const void *boxes;
    bool boxes_f64;     /* double, not float */
    ptrdiff_t count;    /* below 2^32 */
    const void *scores; /* null if the rows are in order already, best first */
    bool scores_f64;
    double score_threshold; /* NaN for none; it is rounded to the scores' type */
    const int64_t *groups;  /* null, or in [0, group_count); groups never interact */
    ptrdiff_t group_count;
    double iou_threshold; /* at 1 or more, nothing is compared */
    ptrdiff_t max_output;
    bool eager_trees; /* for tests: build trees long before they pay, to the same result */
    int64_t *kept;    /* out: up to min(count, max_output) rows, best first */
    int64_t *leaders; /* null, or out: each row's best kept suppressor, itself if kept, or -1 */
} rp_nms;

/* PTRDIFF_MAX if that is too much to count. Reads only the rule and the counts, and whether there
 * are groups. */
size_t rp_nms_scratch(const rp_nms *job);

/* Returns how many rows it kept, or -1 if it was interrupted. */
ptrdiff_t rp_suppress(const rp_nms *job, const rp_box_loops *loops, void *scratch,
                      rp_interrupt *interrupt);

/* Overlap lowers scores. `nms` has the rule RP_IOU, scores, and no leaders. */
typedef struct {
    rp_nms nms;
    double sigma; /* of the Gaussian decay, or 0 for linear decay above the IoU threshold */
    float *kept_scores;
} rp_soft_nms;

size_t rp_soft_nms_scratch(const rp_soft_nms *job);
ptrdiff_t rp_suppress_softly(const rp_soft_nms *job, const rp_box_loops *loops, void *scratch,
                             rp_interrupt *interrupt);

#endif
