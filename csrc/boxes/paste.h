/* Enlarging Mask R-CNN's small masks to their boxes, as torchvision's paste_masks_in_image does. */
#ifndef RP_BOXES_PASTE_H
#define RP_BOXES_PASTE_H

#include "core/elements.h"
#include "core/interrupt.h"

typedef struct {
    ptrdiff_t side, padding; /* of a mask, and of the zeros on each side of it */
    ptrdiff_t image[2];      /* width, height */
    float scale, zero;       /* a value is scale * (element - zero) */
    bool sigmoid;
    float threshold; /* NaN to give the float32 values, not bool */
} rp_paste;

/* The pixels of the image that a box's mask covers: x, y, width, height, or all 0 for none. */
void rp_paste_window(const rp_paste *job, const float *box, int64_t *window);

size_t rp_paste_scratch(const rp_paste *job);

/* Fills `patch`, which is the box's window: bool or float, with dense rows. */
void rp_paste_mask(const rp_paste *job, const rp_matrix *mask, const float *box,
                   const rp_matrix *patch, void *scratch, rp_interrupt *interrupt);

#endif
