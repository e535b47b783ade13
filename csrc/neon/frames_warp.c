/* Warping: positions along lines, and the pixels there. One 8-byte load takes both of a pixel's
 * taps in a row, and TBL sorts the loads of eight pixels into channels. */
#include "neon/frames_kernels.h"

/* Tracing */

static const int32_t lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Goes down sixteen columns at a time. The last come first, since their spare lanes fall on the
 * next row's first. */
static void trace_parallel(const rp_line *lines, ptrdiff_t rows, ptrdiff_t columns, int32_t *x,
                           int32_t *y) {
    uint32_t step = INT32_MAX / (uint32_t)columns;
    for (ptrdiff_t first = (columns - 1) / 16 * 16; first >= 0; first -= 16) {
        int32x4_t dx[4], dy[4];
        UNROLL
        for (int v = 0; v < 4; v++) {
            int32x4_t index = vaddq_s32(vld1q_s32(lane_numbers + 4 * v), vdupq_n_s32((int)first));
            int32x4_t way = vreinterpretq_s32_u32(vmulq_n_u32(vreinterpretq_u32_s32(index), step));
            dx[v] = vqrdmulhq_n_s32(way, lines->dx), dy[v] = vqrdmulhq_n_s32(way, lines->dy);
        }
        int32_t *to_x = x + first, *to_y = y + first;
        for (const rp_line *line = lines; line < lines + rows; line++) {
            int32x4x2_t start = vld2q_dup_s32(&line->x);
            int32x4x4_t xs, ys;
            UNROLL
            for (int v = 0; v < 4; v++) {
                xs.val[v] = vqaddq_s32(start.val[0], dx[v]);
                ys.val[v] = vqaddq_s32(start.val[1], dy[v]);
            }
            vst1q_s32_x4(to_x, xs), vst1q_s32_x4(to_y, ys);
            to_x += columns, to_y += columns;
            KEEP_POINTER(to_x);
            KEEP_POINTER(to_y);
        }
    }
}

static void trace_perspective(const rp_line *lines, ptrdiff_t rows, ptrdiff_t columns, int32_t *x,
                              int32_t *y) {
    for (ptrdiff_t row = 0; row < rows; row++) {
        rp_line line = lines[row];
        float32x4_t index[4];
        UNROLL
        for (int v = 0; v < 4; v++)
            index[v] = vcvtq_f32_s32(vld1q_s32(lane_numbers + 4 * v));
        int32_t *to_x = x + row * columns, *to_y = y + row * columns;
        for (const int32_t *end = to_x + columns; to_x < end;) {
            int32x4x4_t xs, ys;
            UNROLL
            for (int v = 0; v < 4; v++) {
                float32x4_t whole =
                    vaddq_f32(vdupq_n_f32(line.base), vmulq_n_f32(index[v], line.slope));
                int32x4_t way = vcvtq_n_s32_f32(vdivq_f32(index[v], whole), 31);
                xs.val[v] = vqaddq_s32(vdupq_n_s32(line.x), vqrdmulhq_n_s32(way, line.dx));
                ys.val[v] = vqaddq_s32(vdupq_n_s32(line.y), vqrdmulhq_n_s32(way, line.dy));
                index[v] = vaddq_f32(index[v], vdupq_n_f32(16));
            }
            vst1q_s32_x4(to_x, xs), vst1q_s32_x4(to_y, ys);
            to_x += 16, to_y += 16;
            KEEP_POINTER(to_x);
            KEEP_POINTER(to_y);
        }
    }
}

void rp_neon_trace(const rp_line *lines, ptrdiff_t rows, ptrdiff_t columns, bool perspective,
                   int32_t *x, int32_t *y) {
    if (perspective)
        trace_perspective(lines, rows, columns, x, y);
    else
        trace_parallel(lines, rows, columns, x, y);
}

/* Gathering */

/* The taps of eight pixels. */
typedef struct {
    int32_t offsets[8]; /* of the load from the upper row */
    int16_t across[8];  /* the right taps' weight, in 1/32768 */
    uint8_t lower[16];  /* the lower taps' weight, in 1/128, twice over */
} octet;

/* Octets are located a batch at a time, so that no load waits for the store just before it. */
enum { BATCH = 32 };

/* The last offset at which loads stay within a part of a plane. */
static ptrdiff_t highest_offset(const rp_plane *plane, ptrdiff_t left, ptrdiff_t right,
                                ptrdiff_t top, ptrdiff_t bottom) {
    return most(left * plane->pixel_stride, right * plane->pixel_stride) +
           most(top * plane->row_stride, bottom * plane->row_stride);
}

/* With `clamps`, positions may be anywhere, and no offset is left above `limit`. Returns whether
 * any had to be lowered, which gives its pixel the wrong taps. */
INLINE bool locate(bool clamps, const rp_plane *plane, int32_t limit, const int32_t *xs,
                   const int32_t *ys, ptrdiff_t count, octet *octets) {
    int32x4_t zero = vdupq_n_s32(0), highest = vdupq_n_s32(limit);
    int32x4_t last_x = vdupq_n_s32(last_position(plane->width));
    int32x4_t last_y = vdupq_n_s32(last_position(plane->height));
    int32_t pixel_stride = (int32_t)plane->pixel_stride, row_stride = (int32_t)plane->row_stride;
    for (octet *o = octets; o < octets + count; xs += 8, ys += 8) {
        int32x4_t x[2], y[2];
        int32x4x4_t fields;
        UNROLL
        for (int v = 0; v < 2; v++) {
            x[v] = vld1q_s32(xs + 4 * v), y[v] = vld1q_s32(ys + 4 * v);
            if (clamps) {
                x[v] = vminq_s32(vmaxq_s32(x[v], zero), last_x);
                y[v] = vminq_s32(vmaxq_s32(y[v], zero), last_y);
            }
            int32x4_t offsets =
                vmlaq_n_s32(vmulq_n_s32(vshrq_n_s32(x[v], POSITION_BITS), pixel_stride),
                            vshrq_n_s32(y[v], POSITION_BITS), row_stride);
            if (clamps) {
                highest = vmaxq_s32(highest, offsets);
                offsets = vminq_s32(offsets, vdupq_n_s32(limit));
            }
            fields.val[v] = offsets;
        }
        uint16x8_t across = vuzp1q_u16(vreinterpretq_u16_s32(x[0]), vreinterpretq_u16_s32(x[1]));
        uint16x8_t down = vuzp1q_u16(vreinterpretq_u16_s32(y[0]), vreinterpretq_u16_s32(y[1]));
        across = vshrq_n_u16(vshlq_n_u16(across, 16 - POSITION_BITS), 1);
        uint8x16_t lower = vreinterpretq_u8_u16(vshlq_n_u16(down, 16 - POSITION_BITS));
        fields.val[2] = vreinterpretq_s32_u16(across);
        fields.val[3] = vreinterpretq_s32_u8(vrshrq_n_u8(vuzp2q_u8(lower, lower), 1));
        vst1q_s32_x4((int32_t *)o++, fields);
        KEEP_POINTER(o);
    }
    return clamps && vmaxvq_s32(highest) > limit;
}

INLINE uint8x16x4_t load_octet(const uint8_t *row, const int32_t *offsets) {
    uint8x16x4_t bytes;
    UNROLL
    for (int v = 0; v < 4; v++)
        bytes.val[v] =
            vcombine_u8(vld1_u8(row + offsets[2 * v]), vld1_u8(row + offsets[2 * v + 1]));
    return bytes;
}

/* Each of `indices` picks one channel's left taps, and then its right taps. */
INLINE void blend_octets(int channels, const uint8_t *upper_row, const uint8_t *lower_row,
                         const uint8x16_t *indices, const octet *octets, ptrdiff_t count,
                         uint8_t *out) {
    uint8x16_t picks[3] = {indices[0], indices[1], indices[2]};
    for (const octet *o = octets; o < octets + count; o++, out += 8 * channels) {
        uint8x16x4_t upper = load_octet(upper_row, o->offsets);
        uint8x16x4_t lower = load_octet(lower_row, o->offsets);
        int16x8_t across = vld1q_s16(o->across);
        uint8x16_t of_lower = vld1q_u8(o->lower), of_upper = vsubq_u8(vdupq_n_u8(128), of_lower);
        uint8x8_t blended[3];
        UNROLL
        for (int c = 0; c < channels; c++) {
            uint8x16_t a = vqtbl4q_u8(upper, picks[c]), b = vqtbl4q_u8(lower, picks[c]);
            int16x8_t left =
                vreinterpretq_s16_u16(vmlal_u8(vmull_u8(vget_low_u8(a), vget_low_u8(of_upper)),
                                               vget_low_u8(b), vget_low_u8(of_lower)));
            int16x8_t right =
                vreinterpretq_s16_u16(vmlal_high_u8(vmull_high_u8(a, of_upper), b, of_lower));
            blended[c] =
                vqrshrun_n_s16(vaddq_s16(left, vqrdmulhq_s16(vsubq_s16(right, left), across)), 7);
        }
        if (channels == 1)
            vst1_u8(out, blended[0]);
        else if (channels == 2)
            vst2_u8(out, ((uint8x8x2_t){{blended[0], blended[1]}}));
        else
            vst3_u8(out, ((uint8x8x3_t){{blended[0], blended[1], blended[2]}}));
    }
}

NOINLINE void blend_batch(ptrdiff_t channels, const uint8_t *upper_row, const uint8_t *lower_row,
                          const uint8x16_t *indices, const octet *octets, ptrdiff_t count,
                          uint8_t *out) {
    switch (channels) {
    case 1: blend_octets(1, upper_row, lower_row, indices, octets, count, out); break;
    case 2: blend_octets(2, upper_row, lower_row, indices, octets, count, out); break;
    default: blend_octets(3, upper_row, lower_row, indices, octets, count, out); break;
    }
}

/* Makes again, byte by byte, the pixels whose loads would have passed the end of the plane. */
static void redo_last_pixels(const rp_plane *plane, const rp_positions *at, ptrdiff_t first,
                             const octet *octets, int32_t limit, uint8_t *out) {
    for (ptrdiff_t i = first; i < least(first + 8 * BATCH, at->count); i++)
        if (octets[(i - first) / 8].offsets[i % 8] == limit &&
            !is_outside(plane, at->x[i], at->y[i])) {
            rp_positions one = {.x = at->x + i, .y = at->y + i, .count = 1};
            rp_plain_frame_kernels.gather(plane, &one, out + i * plane->channels);
        }
}

void rp_neon_gather(const rp_plane *plane, const rp_positions *at, uint8_t *out) {
    ptrdiff_t height = plane->height, width = plane->width, tap_bytes = bytes_spanned(plane, 1);
    ptrdiff_t extent =
        (width - 2) * magnitude(plane->pixel_stride) + (height - 2) * magnitude(plane->row_stride);
    if (height < 2 || width < 2 || tap_bytes > 8 || extent < 8 || extent > INT32_MAX ||
        plane->pair_stride != 2 * plane->row_stride) {
        rp_plain_frame_kernels.gather(plane, at, out);
        return;
    }
    int32_t limit = (int32_t)(highest_offset(plane, 0, width - 2, 0, height - 2) + tap_bytes - 8);
    bool clamps = at->left < 0 || at->right > width - 2 || at->top < 0 || at->bottom > height - 2 ||
                  highest_offset(plane, at->left, at->right, at->top, at->bottom) > limit;

    ptrdiff_t lowest = least(plane->pixel_stride, 0) + lowest_channel(plane);
    uint8x8_t loads = vcreate_u8(0x3830282018100800);
    uint8x16_t taps = vcombine_u8(loads, vadd_u8(loads, vdup_n_u8((uint8_t)plane->pixel_stride)));
    uint8x16_t indices[3];
    for (ptrdiff_t c = 0; c < 3; c++)
        indices[c] = vaddq_u8(taps, vdupq_n_u8((uint8_t)(c * plane->channel_stride - lowest)));

    const uint8_t *upper_row = plane->data + lowest;
    for (ptrdiff_t i = 0; i < at->count; i += 8 * BATCH) {
        octet octets[BATCH];
        ptrdiff_t count = least(ceil_div(at->count - i, 8), BATCH);
        bool lowered = clamps ? locate(true, plane, limit, at->x + i, at->y + i, count, octets)
                              : locate(false, plane, limit, at->x + i, at->y + i, count, octets);
        blend_batch(plane->channels, upper_row, upper_row + plane->row_stride, indices, octets,
                    count, out + i * plane->channels);
        if (lowered)
            redo_last_pixels(plane, at, i, octets, limit, out);
    }
}

/* The border */

INLINE int16x8_t coverage(const int32_t *positions, int32x4_t end) {
    uint16x4_t depths[2];
    UNROLL
    for (int v = 0; v < 2; v++) {
        int32x4_t at = vld1q_s32(positions + 4 * v);
        depths[v] =
            vqmovun_s32(vminq_s32(vaddq_s32(at, vdupq_n_s32(ONE_PIXEL)), vsubq_s32(end, at)));
    }
    uint16x8_t doubled = vqshlq_n_u16(vcombine_u16(depths[0], depths[1]), 16 - POSITION_BITS);
    return vreinterpretq_s16_u16(vshrq_n_u16(doubled, 1));
}

INLINE uint8x8_t toward_fill(uint8x8_t levels, uint8x8_t fill, int16x8_t inside) {
    int16x8_t gap = vqrdmulhq_s16(vreinterpretq_s16_u16(vsubl_u8(levels, fill)), inside);
    return vadd_u8(fill, vmovn_u16(vreinterpretq_u16_s16(gap)));
}

void rp_neon_blend_border(const rp_plane *plane, const rp_positions *at, const uint8_t *fill,
                          ptrdiff_t channels, uint8_t *pixels) {
    int32x4_t right = vdupq_n_s32((int32_t)plane->width * ONE_PIXEL);
    int32x4_t bottom = vdupq_n_s32((int32_t)plane->height * ONE_PIXEL);
    uint8x8_t fills[3];
    for (ptrdiff_t c = 0; c < 3; c++)
        fills[c] = vdup_n_u8(fill[c % channels]);
    const int32_t *x = at->x, *y = at->y, *end = x + at->count;
    for (; x < end; x += 8, y += 8, pixels += 8 * channels) {
        int16x8_t inside = vqrdmulhq_s16(coverage(x, right), coverage(y, bottom));
        if (channels == 1) {
            vst1_u8(pixels, toward_fill(vld1_u8(pixels), fills[0], inside));
        } else {
            uint8x8x3_t levels = vld3_u8(pixels);
            UNROLL
            for (int c = 0; c < 3; c++)
                levels.val[c] = toward_fill(levels.val[c], fills[c], inside);
            vst3_u8(pixels, levels);
        }
    }
}
