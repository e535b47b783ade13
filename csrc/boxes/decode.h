/* Box encodings. The rows to decode are used as indices, so they must be valid and private. */
#ifndef RP_BOXES_DECODE_H
#define RP_BOXES_DECODE_H

#include "core/elements.h"

/* What a box's four numbers are. The last two forms are deltas from a prior. */
typedef enum { RP_XYXY, RP_XYWH, RP_CXCYWH, RP_EXP, RP_LINEAR } rp_box_form;

/* A box is the first four columns of a row of `values`, each as scale * (value - zero). */
typedef struct {
    rp_matrix values;
    float scale;
    int zero;
    rp_box_form form;
    bool y_first;
    const float *priors, *variances; /* rows of four, for the forms that have them */
    ptrdiff_t variance_step;         /* 0 when all boxes share one row of variances, else 4 */
} rp_coding;

/* Writes the corners of `count` rows: those that `rows` lists, or else the first. */
void rp_decode_boxes(const rp_coding *coding, const int64_t *rows, ptrdiff_t count, float *boxes);

#endif
