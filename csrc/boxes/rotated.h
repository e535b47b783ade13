/* The overlap of rotated boxes, in float64: exactly, and by ProbIoU's Gaussians. */
#ifndef RP_BOXES_ROTATED_H
#define RP_BOXES_ROTATED_H

#include "boxes/overlap.h"

typedef struct {
    double x, y, half_width, half_height, cos, sin;
} rp_rotated;

/* Reads a row of cx, cy, w, h, angle. Returns whether all five are finite. */
bool rp_read_rotated(const void *boxes, bool f64, ptrdiff_t row, rp_rotated *box);

INLINE bool has_area(const rp_rotated *box) { return box->half_width > 0 && box->half_height > 0; }

/* Half the sides of the upright box around it. */
INLINE double half_extent_x(const rp_rotated *box) {
    return box->half_width * fabs(box->cos) + box->half_height * fabs(box->sin);
}
INLINE double half_extent_y(const rp_rotated *box) {
    return box->half_width * fabs(box->sin) + box->half_height * fabs(box->cos);
}

/* Returns `box` as it lies when `frame` is upright and at the origin. */
INLINE rp_rotated seen_from(const rp_rotated *frame, const rp_rotated *box) {
    const double dx = box->x - frame->x, dy = box->y - frame->y;
    const bool parallel = frame->cos == box->cos && frame->sin == box->sin;
    return (rp_rotated){
        dx * frame->cos + dy * frame->sin,
        dy * frame->cos - dx * frame->sin,
        box->half_width,
        box->half_height,
        parallel ? 1 : box->cos * frame->cos + box->sin * frame->sin,
        box->sin * frame->cos - box->cos * frame->sin,
    };
}

/* Both boxes have area. */
float rp_rotated_iou(const rp_rotated *a, const rp_rotated *b);

/* Fills `out`, whose rows are `pitch` floats apart, with the IoU of each of `a` with each of `b`.
 */
void rp_box_iou_rotated(rp_box_rows a, rp_box_rows b, float *out, ptrdiff_t pitch);

/* The Gaussian with a box's mean and covariance. */
typedef struct {
    double x, y, xx, yy, xy, root_determinant;
} rp_gaussian;

rp_gaussian rp_gaussian_of(const rp_rotated *box);

/* ProbIoU falls as the Bhattacharyya distance rises, so it exceeds `threshold` where the distance
 * is below the limit that this returns. */
double rp_distance_limit(double threshold);
bool rp_gaussians_within(const rp_gaussian *a, const rp_gaussian *b, double limit);

/* Two Gaussians within the limit of each other have overlapping boxes, if each box reaches this
 * many standard deviations from its mean. May be infinite. */
double rp_gaussian_reach(const rp_gaussian *g, double limit);

#endif
