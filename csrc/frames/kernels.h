/* The inner loops of frame sampling, as a table with a plain C and a NEON version. The two give
 * the same bytes: plain.c is the definition of the arithmetic.
 *
 * Pixels pass between kernels as packed, interleaved bytes. A kernel may read and write up to
 * SPARE_PIXELS past the end of those, and of any other array of one item a pixel. It reads nothing
 * beyond the frame, and stores nothing beyond its part of the images. */
#ifndef RP_FRAMES_KERNELS_H
#define RP_FRAMES_KERNELS_H

#include "core/elements.h"
#include "frames/frames.h"

enum { SPARE_PIXELS = 16 };

INLINE const uint8_t *plane_row(const rp_plane *plane, ptrdiff_t row) {
    return plane->data + (row >> 1) * plane->pair_stride + (row & 1) * plane->row_stride;
}

/* Resizing */

/* The two taps of each output row, or column: the nearest pixel of the frame, and its neighbour on
 * the sample's side. With no weight, the two are the same. */
typedef struct {
    int32_t *near, *far;
    int16_t *weight; /* minus the far tap's weight, in 1/65536, so that a half fits */
    ptrdiff_t count;
    int64_t step;         /* between samples, in 1/2^32 of a pixel, without its sign */
    uint32_t differences; /* every bit in which some near tap differs from its far one */
    bool only_halves;     /* every weight is a half, or none */
} rp_taps;

/* How to resize one plane. A kernel's own tables are in `plan`. */
typedef struct {
    const rp_plane *plane;
    const rp_taps *rows, *columns;
    void *plan;
} rp_resizing;

/* `resize` is quickest on a multiple of this many rows. */
enum { BAND_ROWS = 4 };

INLINE ptrdiff_t plan_bytes(ptrdiff_t columns) { return 22 * columns + 256; }

typedef struct {
    const uint8_t *near, *far;
    uint8_t near_weight, far_weight; /* 256 together */
} rp_row_pair;

INLINE rp_row_pair row_pair(const rp_plane *plane, const rp_taps *rows, ptrdiff_t i) {
    int weight = (128 - rows->weight[i]) >> 8;
    const uint8_t *near = plane_row(plane, rows->near[i] >> plane->y_shift);
    if (weight == 0) /* a byte cannot hold 256 */
        return (rp_row_pair){near, near, 128, 128};
    return (rp_row_pair){near, plane_row(plane, rows->far[i] >> plane->y_shift),
                         (uint8_t)(256 - weight), (uint8_t)weight};
}

/* Warping */

/* A position is in 1/ONE_PIXEL of a pixel, and less than MAX_POSITION pixels from the origin. */
enum { POSITION_BITS = 12, ONE_PIXEL = 1 << POSITION_BITS, MAX_POSITION = 2 * RP_MAX_FRAME_SIDE };

typedef struct {
    int32_t *x, *y;
    ptrdiff_t count;
    /* Bounds on the whole parts of the positions, spare ones included. */
    int32_t left, right, top, bottom;
} rp_positions;

/* A row of the output falls on a straight line of the frame, from (x, y) to (x + dx, y + dy), which
 * is where the pixel after its last would be. Pixel i is i / (base + i * slope) of the way.
 * Without perspective the pixels are evenly spaced, and all rows have the same dx and dy. */
typedef struct {
    int32_t x, y, dx, dy;
    float base, slope;
} rp_line;

/* Colour */

/* An rp_yuv_matrix with `luma` in 1/128, and the chroma terms in 1/8192. */
typedef struct {
    uint8_t luma;
    uint16_t black; /* times `luma` */
    int16_t first_a, green_a, green_b, third_b;
} rp_yuv_weights;

/* 0.299, 0.587 and 0.114, in 1/65536. */
enum { GRAY_RED = 19595, GRAY_GREEN = 38470, GRAY_BLUE = 7471 };

/* Storing */

/* How grey levels become elements. Bytes are copied, or have their top bit flipped for int8, where
 * that is all that normalising and quantizing come to. */
typedef enum { STORE_BYTES, STORE_QUANTIZED, STORE_HALVES, STORE_FLOATS } rp_store_rule;

/* A level's bits, read as a float16, are the level times this. That is how NEON widens them. */
#define LEVEL_SCALE 0x1p-24f

typedef struct {
    rp_store_rule rule;
    ptrdiff_t channels, item_size;
    ptrdiff_t plane_bytes;  /* from one channel to the next, or 0 if they are interleaved */
    float mean[3], gain[3]; /* for levels times LEVEL_SCALE */
    int16_t zero_point;     /* as for int8 */
    uint8_t flip;           /* 128 to turn a byte from uint8 to int8 or back, or else 0 */
} rp_encoding;

INLINE void store_level(rp_store_rule rule, const rp_encoding *encoding, ptrdiff_t channel,
                        float level, char *out) {
    float value = (level * LEVEL_SCALE - encoding->mean[channel]) * encoding->gain[channel];
    if (rule == STORE_FLOATS) {
        memcpy(out, &value, sizeof value);
    } else if (rule == STORE_HALVES) {
        memcpy(out, &(uint16_t){half_bits(value)}, sizeof(uint16_t));
    } else {
        long steps = lrintf(clamp_float(value, -256, 256)) + encoding->zero_point;
        *(uint8_t *)out = (uint8_t)(clamp(steps, -128, 127) ^ encoding->flip);
    }
}

typedef struct {
    /* Makes the plan, which then serves any of the rows. */
    void (*plan_resize)(const rp_resizing *resizing);
    void (*resize)(const rp_resizing *resizing, ptrdiff_t first_row, ptrdiff_t rows, uint8_t *out);

    /* Writes `columns` positions along each line. */
    void (*trace)(const rp_line *lines, ptrdiff_t rows, ptrdiff_t columns, bool perspective,
                  int32_t *x, int32_t *y);
    /* Samples a plane at its own positions, clamped to it. What a position gives is unspecified
     * if it is a whole pixel or more outside. */
    void (*gather)(const rp_plane *plane, const rp_positions *at, uint8_t *out);
    /* Blends in `fill`, by the weight of each position's taps that are outside the plane. */
    void (*blend_border)(const rp_plane *plane, const rp_positions *at, const uint8_t *fill,
                         ptrdiff_t channels, uint8_t *pixels);

    /* With a null `b`, `a` holds both in turn. */
    void (*yuv_to_color)(const rp_yuv_weights *weights, const uint8_t *y, const uint8_t *a,
                         const uint8_t *b, ptrdiff_t count, uint8_t *out);
    void (*rgb_to_gray)(const uint8_t *rgb, ptrdiff_t count, uint8_t *out);
    void (*store)(const rp_encoding *encoding, const uint8_t *pixels, ptrdiff_t count, char *out);
} rp_frame_kernels;

extern const rp_frame_kernels rp_plain_frame_kernels, rp_neon_frame_kernels;

INLINE bool is_outside(const rp_plane *plane, int32_t x, int32_t y) {
    return x <= -ONE_PIXEL || x >= plane->width * ONE_PIXEL || y <= -ONE_PIXEL ||
           y >= plane->height * ONE_PIXEL;
}

/* The last position whose second tap is on an axis of `size` pixels. Its first tap has too little
 * weight to change a byte. */
INLINE int32_t last_position(ptrdiff_t size) {
    return (int32_t)most((size - 1) * ONE_PIXEL - 1, 0);
}

#endif
