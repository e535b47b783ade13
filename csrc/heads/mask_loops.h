/* The two steps of one mask: summing the prototypes under its box, and enlarging that sum.
 *
 * Only a logit's sign matters, so the quants' scales are left out of it. */
#ifndef RP_HEADS_MASK_LOOPS_H
#define RP_HEADS_MASK_LOOPS_H

#include "core/cpu.h"
#include "values.h"

/* A window is widened to a multiple of this many cells, where the map has them. */
enum { WINDOW_STEP = 8 };

/* A part of the prototypes, and its logits: bias + the sum of coefficient times raw value. To the
 * right of the logits are QUAD zeros, and below them a row of zeros. */
typedef struct {
    rp_anchor_values prototypes; /* from the window's first cell on */
    ptrdiff_t rows, columns, channels;
    const float *coefficients;
    float bias;
    float *logits;
    ptrdiff_t pitch; /* floats from one row of logits to the next */
} rp_mask_window;

/* Along one axis, pixel i is `weights[i]` of the way from the window's `cells[i]` to the next. */
typedef struct {
    int32_t *cells;
    float *weights;
    ptrdiff_t count;
} rp_mask_taps;

typedef struct {
    void (*sum_prototypes)(const rp_mask_window *window);
} rp_mask_loops;
DECLARE_PER_BACKEND(rp_mask_loops, rp_mask_loops);

/* For 8-bit prototypes and coefficients, which it copies to `whole`. Returns false, having done
 * nothing, if it has no loop for the window's strides. */
bool rp_neon_sum_prototypes(const rp_mask_window *window, int16_t *whole);

/* For at least NEON_STRIP pixels across, at most NEON_MOST_STEP cells apart. `starts` has room for
 * one more than the window's rows. */
enum { NEON_STRIP = 16 };
#define NEON_MOST_STEP 0.6f
void rp_neon_enlarge_mask(const rp_mask_window *window, const rp_mask_taps taps[2], int32_t *starts,
                          uint8_t *pixels);

#endif
