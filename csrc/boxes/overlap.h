/* Upright boxes: their corners, and the intersection over union (IoU) of two. */
#ifndef RP_BOXES_OVERLAP_H
#define RP_BOXES_OVERLAP_H

#include "core/base.h"

typedef struct rp_box_loops rp_box_loops; /* in loops.h */

/* Dense rows of float, or of double. */
typedef struct {
    const void *data;
    bool f64;
    ptrdiff_t count;
} rp_box_rows;

INLINE double real_at(const void *data, bool f64, ptrdiff_t i) {
    return f64 ? ((const double *)data)[i] : ((const float *)data)[i];
}

/* Defines the IoU of two rows of corners, with every step rounded to one type as in torchvision.
 * It is NaN where an area overflows. */
#define DEFINE_IOU(name, real)                                                                     \
    INLINE real name(const real *a, const real *b) {                                               \
        real width = (a[2] < b[2] ? a[2] : b[2]) - (a[0] > b[0] ? a[0] : b[0]);                    \
        real height = (a[3] < b[3] ? a[3] : b[3]) - (a[1] > b[1] ? a[1] : b[1]);                   \
        real shared = width * height;                                                              \
        if (!(width > 0 && shared > 0))                                                            \
            return 0;                                                                              \
        return shared /                                                                            \
               (((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])) - shared);         \
    }

DEFINE_IOU(iou_f32, float)
DEFINE_IOU(iou_f64, double)

INLINE double iou_of_rows(const void *boxes, bool f64, ptrdiff_t a, ptrdiff_t b) {
    return f64 ? iou_f64((const double *)boxes + 4 * a, (const double *)boxes + 4 * b)
               : iou_f32((const float *)boxes + 4 * a, (const float *)boxes + 4 * b);
}

/* What a row's four numbers are. In the last, they are any two opposite corners. */
typedef enum { RP_FROM_XYWH, RP_FROM_CXCYWH, RP_FROM_CORNERS } rp_row_format;

/* Writes x1, y1, x2, y2 in the rows' own type. */
void rp_to_xyxy(rp_box_rows rows, rp_row_format format, void *corners);

/* Whether the rows cannot be x1, y1, x2, y2: at least two have a negative side, and they outnumber
 * those with two positive sides. Padding and NaN count for neither. */
bool rp_mostly_inverted(const void *corners, bool f64, ptrdiff_t count);

/* Returns the place of the first value that is NaN or larger in size than `limit`, or -1. */
ptrdiff_t rp_first_beyond(const void *values, bool f64, ptrdiff_t count, double limit);

/* Fills `out`, whose rows are `pitch` floats apart, with the IoU of each of `a` with each of `b`.
 * Both have one type, in which no area overflows. */
void rp_box_iou(rp_box_rows a, rp_box_rows b, float *out, ptrdiff_t pitch,
                const rp_box_loops *loops);

#endif
