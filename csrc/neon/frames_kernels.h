/* What the NEON frame kernels share. frames/kernels.h describes the members of their table. */
#ifndef RP_NEON_FRAMES_KERNELS_H
#define RP_NEON_FRAMES_KERNELS_H

#include <arm_neon.h>

#include "frames/kernels.h"
#include "neon/pointers.h"

void rp_neon_plan_resize(const rp_resizing *resizing);
void rp_neon_resize(const rp_resizing *resizing, ptrdiff_t first_row, ptrdiff_t rows, uint8_t *out);
/* Whether the columns are adjacent three-byte pixels, each taken once, or else halved. Rows must
 * need no weights either. `rp_neon_resize_dense` then does the work of `resize`, with no plan. */
bool rp_neon_is_dense(const rp_resizing *resizing);
void rp_neon_resize_dense(const rp_resizing *resizing, ptrdiff_t first_row, ptrdiff_t rows,
                          uint8_t *out);
void rp_neon_trace(const rp_line *lines, ptrdiff_t rows, ptrdiff_t columns, bool perspective,
                   int32_t *x, int32_t *y);
void rp_neon_gather(const rp_plane *plane, const rp_positions *at, uint8_t *out);
void rp_neon_blend_border(const rp_plane *plane, const rp_positions *at, const uint8_t *fill,
                          ptrdiff_t channels, uint8_t *pixels);

INLINE ptrdiff_t magnitude(ptrdiff_t v) { return v < 0 ? -v : v; }

/* The offset of the lowest byte of a pixel from its first channel. */
INLINE ptrdiff_t lowest_channel(const rp_plane *plane) {
    return least((plane->channels - 1) * plane->channel_stride, 0);
}

/* The bytes from the lowest to the highest of `steps + 1` adjacent pixels. */
INLINE ptrdiff_t bytes_spanned(const rp_plane *plane, ptrdiff_t steps) {
    return steps * magnitude(plane->pixel_stride) +
           (plane->channels - 1) * magnitude(plane->channel_stride) + 1;
}

#endif
