/* Instance masks from prototypes, computed inside each object's box only. */
#ifndef RP_HEADS_MASKS_H
#define RP_HEADS_MASKS_H

#include "core/cpu.h"
#include "core/interrupt.h"
#include "head.h"

/* The pixels of the frame that a box covers, and a dense (height, width) array for them. */
typedef struct {
    ptrdiff_t corner[2], size[2];
    uint8_t *pixels;
} rp_mask_patch;

/* Pairs are (x, y). */
typedef struct {
    const rp_head *head; /* whose extras are the coefficients */
    const rp_frame_map *frame;
    rp_anchor_values prototypes;
    ptrdiff_t channels, map_size[2], input_size[2];
    const int64_t *anchors;
    rp_mask_patch *patches;
    ptrdiff_t count;
} rp_head_masks;

/* Sets each patch's corner and size from the final (count, 4) boxes. The caller then adds pixels.
 */
void rp_measure_head_masks(const rp_head_masks *job, const float *boxes);
size_t rp_head_masks_scratch(const rp_head_masks *job);
void rp_make_head_masks(const rp_head_masks *job, rp_backend backend, void *scratch,
                        rp_interrupt *interrupt);

#endif
