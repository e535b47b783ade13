/* Reading and checking the caller's boxes. */
#ifndef RP_ROIS_H
#define RP_ROIS_H

#include "pooling.h"

/* A private, checked copy of one row of `rois`, so later writes to the row cannot matter. */
typedef struct {
    ptrdiff_t image;
    float x1, y1; /* the centre, if it is rotated */
    union {
        struct {
            float x2, y2;
        };
        struct {
            float width, height;
        };
    };
    double angle;
    bool elsewhere; /* it belongs to another level of the pyramid */
    bool blank;     /* it belongs to no level, and this one writes its zeros */
} rp_roi;

rp_status rp_read_roi(const rp_job *job, ptrdiff_t row, rp_roi *roi);

INLINE bool takes_maximum(const rp_operator *op) {
    return op->rule == RP_CAFFE || op->rule == RP_ACL;
}

#endif
