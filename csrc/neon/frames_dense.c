/* Keeping or halving packed RGB, as from 640x480 or 1280x720 to 640. Every byte of a row is used,
 * so structure loads sort them, with no table. */
#include "neon/frames_kernels.h"

INLINE ptrdiff_t first_column(const rp_taps *columns) {
    return least(columns->near[0], columns->far[0]);
}

bool rp_neon_is_dense(const rp_resizing *resizing) {
    const rp_plane *plane = resizing->plane;
    const rp_taps *rows = resizing->rows, *columns = resizing->columns;
    if (plane->channels != 3 || plane->pixel_stride != 3 || magnitude(plane->channel_stride) != 1 ||
        columns->count < 16 || !rows->only_halves || !columns->only_halves)
        return false;
    ptrdiff_t last = columns->count - 1;
    ptrdiff_t used = most(columns->near[last], columns->far[last]) - first_column(columns) + 1;
    if (columns->differences)
        return columns->step == INT64_C(2) << 32 && used == 2 * columns->count;
    return !rows->differences && used == columns->count;
}

INLINE uint8x16x3_t halved(const uint8_t *near, const uint8_t *far) {
    uint8x16x3_t a = vld3q_u8(near), b = vld3q_u8(far), result;
    uint8x16x3_t c = vld3q_u8(near + 48), d = vld3q_u8(far + 48);
    UNROLL
    for (int i = 0; i < 3; i++)
        result.val[i] =
            vrshrn_high_n_u16(vrshrn_n_u16(vpadalq_u8(vpaddlq_u8(a.val[i]), b.val[i]), 2),
                              vpadalq_u8(vpaddlq_u8(c.val[i]), d.val[i]), 2);
    return result;
}

INLINE void resize_16(int factor, bool reversed, const uint8_t *near, const uint8_t *far,
                      uint8_t *out) {
    uint8x16x3_t pixels = factor == 2 ? halved(near, far) : vld3q_u8(near);
    if (reversed)
        pixels = (uint8x16x3_t){{pixels.val[2], pixels.val[1], pixels.val[0]}};
    vst3q_u8(out, pixels);
}

INLINE void resize_rows(int factor, bool reversed, const rp_resizing *resizing, ptrdiff_t first_row,
                        ptrdiff_t rows, uint8_t *out) {
    ptrdiff_t start = 3 * first_column(resizing->columns) + lowest_channel(resizing->plane);
    ptrdiff_t count = resizing->columns->count, back = 3 * (-count & 15);
    for (ptrdiff_t i = first_row; i < first_row + rows; i++) {
        rp_row_pair row = row_pair(resizing->plane, resizing->rows, i);
        const uint8_t *near = row.near + start, *far = row.far + start;
        for (ptrdiff_t steps = count / 16; steps > 0; steps--) {
            resize_16(factor, reversed, near, far, out);
            near += 48 * factor, far += 48 * factor, out += 48;
        }
        if (back) { /* the last step goes back over some pixels, so as to end with the row */
            resize_16(factor, reversed, near - back * factor, far - back * factor, out - back);
            out += 48 - back;
        }
    }
}

void rp_neon_resize_dense(const rp_resizing *resizing, ptrdiff_t first_row, ptrdiff_t rows,
                          uint8_t *out) {
    bool halves = resizing->columns->differences, reversed = resizing->plane->channel_stride < 0;
    if (halves && reversed)
        resize_rows(2, true, resizing, first_row, rows, out);
    else if (halves)
        resize_rows(2, false, resizing, first_row, rows, out);
    else if (reversed)
        resize_rows(1, true, resizing, first_row, rows, out);
    else
        resize_rows(1, false, resizing, first_row, rows, out);
}
