/* From the ways that networks write a box to its corners. */
#ifndef RP_BOXES_DECODE_H
#define RP_BOXES_DECODE_H

#include "boxes/anchor_values.h"

/* What four numbers are. RP_CORNERS is any two opposite ones; the last two are deltas. */
typedef enum { RP_XYXY, RP_CORNERS, RP_XYWH, RP_CXCYWH, RP_EXP, RP_LINEAR } rp_box_form;

/* A box for each anchor of a grid: the first four of its values. With `by_class`, the grid is one
 * row, a column is an anchor, and a slot is a class. */
typedef struct {
    rp_anchor_values values;
    ptrdiff_t rows, columns, slots;
    bool by_class;
    ptrdiff_t missing_class; /* one that has no slot, or PTRDIFF_MAX */
    rp_box_form form;
    bool y_first;

    /* For deltas: a row of each for every anchor. Variances are in the order of the deltas. */
    rp_matrix priors, variances;
    rp_box_form prior_form;
    bool prior_y_first;

    /* Corners are multiplied by `gain`, then clamped to [0, `extent`] if that is positive. A box is
     * then dropped, by making it NaN, if it was not finite or has a side below a positive
     * `min_size`. All that only if `finishes`. Pairs are (x, y). */
    bool finishes;
    double gain[2], extent[2], min_size;
} rp_coding;

/* Counts of boxes as they were decoded, before their gain. Those without an area count nowhere. */
typedef struct {
    ptrdiff_t upright, inverted;
    ptrdiff_t near, far; /* of the upright: whether the centre could be in fractions of an image */
} rp_box_counts;

/* Writes the corners of `count` anchors as float32, or float64 if `in_float64`, and adds them to
 * `counts`. `anchors` and `classes` are used as indices, so they must be valid and private. */
void rp_decode_boxes(const rp_coding *coding, const int64_t *anchors, const int64_t *classes,
                     ptrdiff_t count, bool in_float64, void *boxes, rp_box_counts *counts);

#endif
