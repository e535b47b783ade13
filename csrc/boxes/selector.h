/* The state of a selection that is under way, which selection.c and softmax.c share. */
#ifndef RP_BOXES_SELECTOR_H
#define RP_BOXES_SELECTOR_H

#include "boxes/loops.h"
#include "boxes/ranking.h"
#include "boxes/selection.h"

/* Evenly spaced anchors of one level. */
typedef struct {
    rp_matrix scores, objectness; /* a row an anchor */
    uint32_t first_anchor, anchor_step;
} tile;

/* The best class that has been seen of one anchor of a tile. */
typedef struct {
    double raw;
    uint32_t class_index, row;
} best_class;

typedef struct {
    const rp_selection *job;
    const rp_level *level;
    const rp_box_loops *loops;
    rp_ranking list;
    bool ranks_logits;

    /* What rules scores out, and the worst rank that it was worked out for. */
    rp_floor score_floor, objectness_floor;
    double lead_over_peak, floors_rank;
    float lead_over_background; /* in raw values */

    uint16_t *hits, *rows;
    best_class *bests;
    uint16_t *best_of_row; /* one more than an index into `bests`, or 0 */
    ptrdiff_t best_count;
    int unscanned_blocks;
    uint32_t left_out; /* a bit for each anchor of a block whose objectness has failed */
    double *logits;
} selector;

INLINE double rounded(double value, rp_type type) { return type == RP_F64 ? value : (float)value; }

INLINE bool passes(const selector *s, double score, uint32_t class_index) {
    const double *each = s->job->class_thresholds;
    return score > rounded(each ? each[class_index] : s->job->threshold, s->level->scores.type);
}

INLINE uint32_t position_of(const selector *s, const tile *t, uint32_t row, uint32_t class_index) {
    return (t->first_anchor + row * t->anchor_step) * (uint32_t)s->job->classes + class_index;
}

void rp_select_by_softmax(selector *s, const tile *t);

#endif
