/* The frame kernels in plain C, for any CPU and any strides. */
#include "frames/kernels.h"

enum { LEVELS = 256 };

/* a * b / 32768, rounded, as NEON's SQRDMULH gives it. */
INLINE int32_t times_fraction(int32_t a, int32_t b) { return (a * b + (1 << 14)) >> 15; }

INLINE uint8_t saturate(int32_t v) { return (uint8_t)(v < 0 ? 0 : v > 255 ? 255 : v); }

static void plan_resize(const rp_resizing *resizing) { (void)resizing; }

INLINE void resize_row(ptrdiff_t channels, bool blends, const rp_plane *plane,
                       const rp_taps *columns, rp_row_pair row, uint8_t *restrict out) {
    for (ptrdiff_t i = 0; i < columns->count; i++) {
        ptrdiff_t near = (columns->near[i] >> plane->x_shift) * plane->pixel_stride;
        ptrdiff_t far = (columns->far[i] >> plane->x_shift) * plane->pixel_stride;
        UNROLL
        for (ptrdiff_t c = 0; c < channels; c++) {
            if (blends) {
                int32_t a = row.near[near] * row.near_weight + row.far[near] * row.far_weight;
                int32_t b = row.near[far] * row.near_weight + row.far[far] * row.far_weight;
                *out++ =
                    (uint8_t)((a + times_fraction((a - b) >> 1, columns->weight[i]) + 128) >> 8);
            } else {
                *out++ = row.near[near];
            }
            near += plane->channel_stride;
            far += plane->channel_stride;
        }
    }
}

INLINE void resize_rows(ptrdiff_t channels, const rp_resizing *resizing, ptrdiff_t first_row,
                        ptrdiff_t rows, uint8_t *out) {
    const rp_plane plane = *resizing->plane;
    const rp_taps columns = *resizing->columns;
    for (ptrdiff_t i = 0; i < rows; i++, out += columns.count * channels) {
        rp_row_pair row = row_pair(&plane, resizing->rows, first_row + i);
        if (row.near == row.far && !(columns.differences >> plane.x_shift))
            resize_row(channels, false, &plane, &columns, row, out);
        else
            resize_row(channels, true, &plane, &columns, row, out);
    }
}

static void resize(const rp_resizing *resizing, ptrdiff_t first_row, ptrdiff_t rows, uint8_t *out) {
    switch (resizing->plane->channels) {
    case 1: resize_rows(1, resizing, first_row, rows, out); break;
    case 2: resize_rows(2, resizing, first_row, rows, out); break;
    default: resize_rows(3, resizing, first_row, rows, out); break;
    }
}

static void trace(const rp_line *lines, ptrdiff_t rows, ptrdiff_t columns, bool perspective,
                  int32_t *x, int32_t *y) {
    int32_t step = INT32_MAX / (int32_t)columns;
    for (ptrdiff_t row = 0; row < rows; row++) {
        rp_line line = lines[row];
        for (int32_t i = 0; i < columns; i++) {
            int64_t way = perspective
                              ? (int32_t)((float)i / (line.base + (float)i * line.slope) * 0x1p31f)
                              : i * step;
            *x++ = line.x + (int32_t)((way * line.dx + (1 << 30)) >> 31);
            *y++ = line.y + (int32_t)((way * line.dy + (1 << 30)) >> 31);
        }
    }
}

INLINE void gather_pixels(ptrdiff_t channels, const rp_plane *plane, const rp_positions *at,
                          uint8_t *restrict out) {
    ptrdiff_t last_x = last_position(plane->width), last_y = last_position(plane->height);
    ptrdiff_t right = plane->width > 1 ? plane->pixel_stride : 0, down = plane->height > 1;
    for (ptrdiff_t i = 0; i < at->count; i++) {
        int32_t x = (int32_t)clamp(at->x[i], 0, last_x), y = (int32_t)clamp(at->y[i], 0, last_y);
        const uint8_t *top = plane_row(plane, y >> POSITION_BITS);
        const uint8_t *bottom = plane_row(plane, (y >> POSITION_BITS) + down);
        ptrdiff_t left = (x >> POSITION_BITS) * plane->pixel_stride;
        int32_t across = (x & (ONE_PIXEL - 1)) << (15 - POSITION_BITS);
        int32_t lower = (((y & (ONE_PIXEL - 1)) >> (POSITION_BITS - 8)) + 1) >> 1;
        UNROLL
        for (ptrdiff_t c = 0; c < channels; c++, left += plane->channel_stride) {
            int32_t a = top[left] * (128 - lower) + bottom[left] * lower;
            int32_t b = top[left + right] * (128 - lower) + bottom[left + right] * lower;
            *out++ = (uint8_t)((a + times_fraction(b - a, across) + 64) >> 7);
        }
    }
}

static void gather(const rp_plane *plane, const rp_positions *at, uint8_t *out) {
    switch (plane->channels) {
    case 1: gather_pixels(1, plane, at, out); break;
    case 2: gather_pixels(2, plane, at, out); break;
    default: gather_pixels(3, plane, at, out); break;
    }
}

/* The weight of a position's taps that are on an axis, in 1/32768. */
INLINE int32_t coverage(int32_t position, ptrdiff_t size) {
    ptrdiff_t depth = least(position + ONE_PIXEL, size * ONE_PIXEL - position);
    return (int32_t)least(clamp(depth, 0, ONE_PIXEL) << (15 - POSITION_BITS), INT16_MAX);
}

static void blend_border(const rp_plane *plane, const rp_positions *at, const uint8_t *fill,
                         ptrdiff_t channels, uint8_t *restrict pixels) {
    for (ptrdiff_t i = 0; i < at->count; i++) {
        int32_t inside =
            times_fraction(coverage(at->x[i], plane->width), coverage(at->y[i], plane->height));
        for (ptrdiff_t c = 0; c < channels; c++, pixels++)
            *pixels = (uint8_t)(fill[c] + times_fraction(*pixels - fill[c], inside));
    }
}

static void yuv_to_color(const rp_yuv_weights *weights, const uint8_t *y, const uint8_t *a,
                         const uint8_t *b, ptrdiff_t count, uint8_t *restrict out) {
    ptrdiff_t step = b ? 1 : 2;
    b = b ? b : a + 1;
    for (ptrdiff_t i = 0; i < count; i++) {
        /* All terms are in 1/64. */
        int32_t luma = ((y[i] * weights->luma - weights->black) >> 1) + 32;
        int32_t of_a = (a[i * step] - 128) * 256, of_b = (b[i * step] - 128) * 256;
        int32_t green =
            times_fraction(of_a, weights->green_a) + times_fraction(of_b, weights->green_b);
        *out++ = saturate((luma + times_fraction(of_a, weights->first_a)) >> 6);
        *out++ = saturate((luma + green) >> 6);
        *out++ = saturate((luma + times_fraction(of_b, weights->third_b)) >> 6);
    }
}

static void rgb_to_gray(const uint8_t *rgb, ptrdiff_t count, uint8_t *restrict out) {
    for (ptrdiff_t i = 0; i < count; i++, rgb += 3)
        out[i] =
            (uint8_t)((rgb[0] * GRAY_RED + rgb[1] * GRAY_GREEN + rgb[2] * GRAY_BLUE + 32768) >> 16);
}

/* Stores every `channels`-th level, `step` bytes apart. */
INLINE void store_channel(rp_store_rule rule, const rp_encoding *encoding, ptrdiff_t channel,
                          const uint8_t *levels, ptrdiff_t count, ptrdiff_t step,
                          char *restrict out) {
    const ptrdiff_t channels = encoding->channels, size = rule == STORE_HALVES ? 2 : 1;
    if (rule == STORE_BYTES) {
        for (ptrdiff_t i = 0; i < count; i++)
            *(uint8_t *)(out + i * step) = levels[i * channels] ^ encoding->flip;
    } else if (rule == STORE_FLOATS || count < 2 * LEVELS) {
        for (ptrdiff_t i = 0; i < count; i++)
            store_level(rule, encoding, channel, levels[i * channels], out + i * step);
    } else { /* rounding is slow, so do it once for each level */
        char table[LEVELS * 2];
        for (int level = 0; level < LEVELS; level++)
            store_level(rule, encoding, channel, (float)level, table + level * size);
        for (ptrdiff_t i = 0; i < count; i++)
            memcpy(out + i * step, table + levels[i * channels] * size, (size_t)size);
    }
}

INLINE void store_channels(rp_store_rule rule, const rp_encoding encoding, const uint8_t *pixels,
                           ptrdiff_t count, char *out) {
    ptrdiff_t size = encoding.item_size, planes = encoding.plane_bytes;
    for (ptrdiff_t c = 0; c < encoding.channels; c++)
        store_channel(rule, &encoding, c, pixels + c, count,
                      planes ? size : encoding.channels * size, out + c * (planes ? planes : size));
}

static void store(const rp_encoding *encoding, const uint8_t *pixels, ptrdiff_t count, char *out) {
    switch (encoding->rule) {
    case STORE_BYTES: store_channels(STORE_BYTES, *encoding, pixels, count, out); break;
    case STORE_QUANTIZED: store_channels(STORE_QUANTIZED, *encoding, pixels, count, out); break;
    case STORE_HALVES: store_channels(STORE_HALVES, *encoding, pixels, count, out); break;
    case STORE_FLOATS: store_channels(STORE_FLOATS, *encoding, pixels, count, out); break;
    }
}

const rp_frame_kernels rp_plain_frame_kernels = {
    plan_resize, resize, trace, gather, blend_border, yuv_to_color, rgb_to_gray, store,
};
