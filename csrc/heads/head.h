/* A detector's head: where its values lie, and the rules that turn them into boxes and keypoints.
 *
 * The anchors given to these functions are those that the selection of boxes/selection.h chose on
 * the same levels. They are used as indices, so they must be valid and private. */
#ifndef RP_HEADS_HEAD_H
#define RP_HEADS_HEAD_H

#include "boxes/selection.h"

enum { RP_MAX_HEAD_LEVELS = 16, RP_MAX_SIDE_BINS = 64 };

typedef enum {
    RP_HEAD_CXCYWH,
    RP_HEAD_XYXY,
    RP_HEAD_ANCHOR,
    RP_HEAD_EXP,
    RP_HEAD_SIDES,
    RP_HEAD_PRIOR,
} rp_head_boxes;

typedef enum { RP_POINTS_DECODED, RP_POINTS_FROM_CELL, RP_POINTS_FROM_PRIOR } rp_head_points;

/* What a level has besides its scores. */
typedef struct {
    rp_anchor_values boxes, labels, extras;
    ptrdiff_t point_stride;    /* bytes from one keypoint to the next */
    float stride;              /* pixels from one cell to the next */
    const float *anchor_sizes; /* (slots, 2), for the rules that have them */
    /* If not null, the exponential of each byte that `boxes` may hold, all times one factor. */
    const float *exponentials;
} rp_head_level;

/* Pairs are (x, y). */
typedef struct {
    const rp_level *grids;
    const rp_head_level *levels;
    float unit[2]; /* what decoded boxes and keypoints are multiplied by */

    rp_head_boxes box_rule;
    bool box_logits; /* for RP_HEAD_ANCHOR */
    ptrdiff_t bins;  /* of each side, for RP_HEAD_SIDES; 1 for plain distances */
    float offset;    /* likewise: where an anchor is in its cell */

    bool rotated, angle_logit;
    float angle_zero, angle_gain; /* radians are (value - zero) * gain */

    rp_head_points point_rule;
    ptrdiff_t points, point_size;
    float point_gain, point_offset; /* for RP_POINTS_FROM_CELL */
} rp_head;

/* The way back from the input: a point of the frame is (point - padding) * gain. */
typedef struct {
    float padding[2], gain[2];
    ptrdiff_t size[2];
    bool clip;
} rp_frame_map;

/* Whether the first anchors' scores contradict the selection's activation: probabilities that are
 * negative, or logits that all look like probabilities. */
bool rp_activation_is_doubtful(const rp_selection *job);

/* The first four of an anchor's box values, dequantized. */
void rp_read_box_values(const rp_head *head, int64_t anchor, float values[4]);

/* Writes a row of input pixels for each anchor: corners, or (cx, cy, w, h, angle) if rotated. */
void rp_decode_head_boxes(const rp_head *head, const int64_t *anchors, ptrdiff_t count,
                          float *boxes);

/* For heads whose rows name their class. A row whose class is no number gets a box that is none. */
void rp_read_head_labels(const rp_head *head, const int64_t *anchors, ptrdiff_t count,
                         int64_t *classes, float *boxes);

/* Takes the `kept` rows of decoded boxes to the frame: (count, 4) `corners`, and (count, 5)
 * `rotated` for such a head. `reach` gets the least and the most of how far they each reached from
 * the input's origin, along an axis. */
void rp_place_head_boxes(const rp_head *head, const rp_frame_map *frame, const float *boxes,
                         const int64_t *kept, ptrdiff_t count, float *corners, float *rotated,
                         float reach[2]);

/* Writes (count, points, point_size) in the frame's pixels. */
void rp_decode_keypoints(const rp_head *head, const rp_frame_map *frame, const int64_t *anchors,
                         ptrdiff_t count, float *keypoints);

#endif
