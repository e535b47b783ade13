/* Resizing by table lookups.
 *
 * A row of the output is made in groups of whole pixels, of up to 16 bytes. All the taps of a group
 * are within a window of one to four vectors of a row of the frame, from which TBL picks them in
 * the output's order. Where pixels are too far apart for that, the window is four separate vectors.
 */
#include "neon/frames_kernels.h"

/* What the weights allow: one tap, the mean of four, or anything. All round alike. */
typedef enum { PICK, AVERAGE, BLEND } method;
/* A window is 1 to 4 adjacent vectors, or one of these. */
enum { NO_WINDOW = 0, SCATTERED = 5, DENSE };
/* With fewer pixels to a group, a plan would not fit in its memory. */
enum { MIN_GROUP = 4 };

typedef struct {
    method method;
    int window;
    ptrdiff_t group_pixels, groups;
    uint8_t *tables; /* for each group, table_vectors() vectors */
    /* For each group, where each vector of a scattered window is in a row. Otherwise, where the
     * first window is, and then how far it is from each to the next. */
    int32_t *starts;
} plan;

static const uint8_t lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

INLINE ptrdiff_t table_vectors(method how) { return how == PICK ? 1 : how == AVERAGE ? 2 : 4; }

/* Planning */

/* A bound on the bytes that hold the taps of some adjacent output pixels. */
static ptrdiff_t reach_of(const rp_resizing *resizing, ptrdiff_t pixels) {
    const rp_taps *columns = resizing->columns;
    int shift = resizing->plane->x_shift;
    ptrdiff_t steps = ((pixels - 1) * columns->step + UINT32_MAX) >> 32;
    if (columns->differences >> shift)
        steps++;
    return bytes_spanned(resizing->plane, (steps + shift) >> shift);
}

/* The most pixels, up to `pixels`, whose taps fit in so many bytes. */
static ptrdiff_t pixels_within(const rp_resizing *resizing, ptrdiff_t bytes, ptrdiff_t pixels) {
    while (pixels > 0 && reach_of(resizing, pixels) > bytes)
        pixels--;
    return pixels;
}

static void choose_window(const rp_resizing *resizing, plan *p) {
    const rp_plane *plane = resizing->plane;
    ptrdiff_t row_bytes = bytes_spanned(plane, plane->width - 1), lanes = 16 / plane->channels;
    p->window = NO_WINDOW;
    if (row_bytes < 16 || row_bytes > INT32_MAX)
        return;
    ptrdiff_t adjacent = pixels_within(resizing, least(row_bytes / 16, 4) * 16, lanes);
    ptrdiff_t scattered = 4 * pixels_within(resizing, 16, lanes / 4);
    /* A scattered window takes about a third more instructions. */
    if (adjacent >= MIN_GROUP && 4 * adjacent >= 3 * scattered) {
        p->window = (int)ceil_div(reach_of(resizing, adjacent), 16);
        p->group_pixels = adjacent;
    } else if (scattered) {
        p->window = SCATTERED;
        p->group_pixels = scattered;
    }
}

/* The offset of each tap in a row. Its low byte is enough to tell its place in a window. */
static void low_bytes(const rp_plane *plane, const int32_t *restrict taps, ptrdiff_t count,
                      uint8_t *restrict out) {
    int shift = plane->x_shift;
    uint8_t stride = (uint8_t)plane->pixel_stride;
    for (ptrdiff_t i = 0; i < count; i++)
        out[i] = (uint8_t)((uint8_t)(taps[i] >> shift) * stride);
}

/* Places `bytes` so that they hold the taps of columns `first` to `last`, and are within a row. */
INLINE int32_t window_start(const rp_plane *plane, const rp_taps *columns, ptrdiff_t first,
                            ptrdiff_t last, ptrdiff_t bytes) {
    ptrdiff_t stride = plane->pixel_stride;
    bool ascending = (columns->near[0] + columns->far[0] <=
                      columns->near[columns->count - 1] + columns->far[columns->count - 1]);
    ptrdiff_t lowest = least(ascending == (stride >= 0) ? first : last, columns->count - 1);
    ptrdiff_t start = least((columns->near[lowest] >> plane->x_shift) * stride,
                            (columns->far[lowest] >> plane->x_shift) * stride);
    ptrdiff_t row_end = most((plane->width - 1) * stride, 0) + bytes_spanned(plane, 0);
    return (int32_t)(least(start, row_end - bytes) + lowest_channel(plane));
}

static void make_tables(const rp_resizing *resizing, const plan *p, uint8_t *near, uint8_t *far) {
    static const uint8_t thirds[16] = {0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5};
    const rp_plane plane = *resizing->plane;
    const rp_taps columns = *resizing->columns;
    low_bytes(&plane, columns.near, columns.count, near);
    low_bytes(&plane, columns.far, columns.count, far);

    /* For each lane of a group: its pixel, its channel's offset, and the vector that holds it. */
    uint8x16_t lane = vld1q_u8(lane_numbers);
    uint8x16_t pixel = plane.channels == 3   ? vld1q_u8(thirds)
                       : plane.channels == 2 ? vshrq_n_u8(lane, 1)
                                             : lane;
    uint8x16_t channel = vmulq_u8(vmlsq_u8(lane, pixel, vdupq_n_u8((uint8_t)plane.channels)),
                                  vdupq_n_u8((uint8_t)plane.channel_stride));
    ptrdiff_t pixels = p->group_pixels, quarter = pixels / 4;
    uint8x16_t vector = vdupq_n_u8(0);
    for (int v = 1; v < 4; v++)
        vector = vsubq_u8(vector, vcgeq_u8(pixel, vdupq_n_u8((uint8_t)(v * quarter))));
    uint8x16_t twice = vaddq_u8(pixel, pixel), twice_and_one = vorrq_u8(twice, vdupq_n_u8(1));

    uint8_t *tables = p->tables;
    int32_t *starts = p->starts, previous = 0;
    int window = p->window;
    method how = p->method;
    for (ptrdiff_t i = 0; i < columns.count; i += pixels, tables += 16 * table_vectors(how)) {
        uint8x16_t origin;
        if (window == SCATTERED) {
            for (ptrdiff_t first = i; first < i + pixels; first += quarter)
                *starts++ = window_start(&plane, &columns, first, first + quarter - 1, 16);
            origin = vqtbl1q_u8(vreinterpretq_u8_s32(vld1q_s32(starts - 4)), vshlq_n_u8(vector, 2));
            origin = vsubq_u8(origin, vshlq_n_u8(vector, 4));
        } else {
            int32_t start = window_start(&plane, &columns, i, i + pixels - 1, 16 * window);
            *starts++ = start - previous;
            previous = start;
            origin = vdupq_n_u8((uint8_t)start);
        }
        uint8x16_t offset = vsubq_u8(channel, origin);
        uint8x16_t nears = vaddq_u8(vqtbl1q_u8(vld1q_u8(near + i), pixel), offset);
        uint8x16_t fars = vaddq_u8(vqtbl1q_u8(vld1q_u8(far + i), pixel), offset);
        if (how == PICK) {
            vst1q_u8(tables, nears);
        } else if (how == AVERAGE) {
            vst2q_u8(tables, ((uint8x16x2_t){{nears, fars}}));
        } else {
            uint8x16x2_t weights = vld1q_u8_x2((const uint8_t *)(columns.weight + i));
            vst1q_u8(tables, nears);
            vst1q_u8(tables + 16, fars);
            vst1q_u8(tables + 32, vqtbl2q_u8(weights, vzip1q_u8(twice, twice_and_one)));
            vst1q_u8(tables + 48, vqtbl2q_u8(weights, vzip2q_u8(twice, twice_and_one)));
        }
    }
    if (window != SCATTERED)
        *starts = 0;
}

void rp_neon_plan_resize(const rp_resizing *resizing) {
    const rp_taps *rows = resizing->rows, *columns = resizing->columns;
    plan *p = resizing->plan;
    if (rp_neon_is_dense(resizing)) {
        p->window = DENSE;
        return;
    }
    choose_window(resizing, p);
    if (p->window == NO_WINDOW)
        return;
    bool blends = (rows->differences >> resizing->plane->y_shift) ||
                  (columns->differences >> resizing->plane->x_shift);
    p->method = !blends ? PICK : rows->only_halves && columns->only_halves ? AVERAGE : BLEND;
    p->groups = ceil_div(columns->count, p->group_pixels);
    p->tables = (uint8_t *)resizing->plan + LINE;
    p->starts = (int32_t *)(p->tables + 64 * p->groups);
    uint8_t *near = (uint8_t *)(p->starts + 4 * p->groups);
    make_tables(resizing, p, near, near + columns->count);
}

/* Resizing */

/* The bytes of a window at two vectors of indices. Moves `row` on to the next window. */
INLINE uint8x16x2_t look_up(int window, const uint8_t **row, const ptrdiff_t *starts, uint8x16_t a,
                            uint8x16_t b) {
    const uint8_t *start = *row;
    if (window != SCATTERED)
        *row += starts[0];
    if (window == 1) {
        uint8x16_t bytes = vld1q_u8(start);
        return (uint8x16x2_t){{vqtbl1q_u8(bytes, a), vqtbl1q_u8(bytes, b)}};
    }
    if (window == 2) {
        uint8x16x2_t bytes = vld1q_u8_x2(start);
        return (uint8x16x2_t){{vqtbl2q_u8(bytes, a), vqtbl2q_u8(bytes, b)}};
    }
    if (window == 3) {
        uint8x16x3_t bytes = vld1q_u8_x3(start);
        return (uint8x16x2_t){{vqtbl3q_u8(bytes, a), vqtbl3q_u8(bytes, b)}};
    }
    uint8x16x4_t bytes =
        window == 4 ? vld1q_u8_x4(start)
                    : (uint8x16x4_t){{vld1q_u8(start + starts[0]), vld1q_u8(start + starts[1]),
                                      vld1q_u8(start + starts[2]), vld1q_u8(start + starts[3])}};
    return (uint8x16x2_t){{vqtbl4q_u8(bytes, a), vqtbl4q_u8(bytes, b)}};
}

/* What to add to `near` to move it towards `far`. */
INLINE uint16x8_t pull(uint16x8_t near, uint16x8_t far, uint8x16_t weights) {
    int16x8_t half_gap = vreinterpretq_s16_u16(vhsubq_u16(near, far));
    return vreinterpretq_u16_s16(vqrdmulhq_s16(half_gap, vreinterpretq_s16_u8(weights)));
}

INLINE uint8x16_t resize_group(method how, int window, rp_row_pair *row, const ptrdiff_t *starts,
                               uint8x16x4_t t) {
    if (how == PICK)
        return look_up(window, &row->near, starts, t.val[0], t.val[0]).val[0];
    uint8x16x2_t a = look_up(window, &row->near, starts, t.val[0], t.val[1]);
    uint8x16x2_t b = look_up(window, &row->far, starts, t.val[0], t.val[1]);
    if (how == AVERAGE)
        return vrshrn_high_n_u16(vrshrn_n_u16(vpadalq_u8(vpaddlq_u8(a.val[0]), b.val[0]), 2),
                                 vpadalq_u8(vpaddlq_u8(a.val[1]), b.val[1]), 2);
    uint8x16_t of_a = vdupq_n_u8(row->near_weight), of_b = vdupq_n_u8(row->far_weight);
    uint16x8_t low[2], high[2];
    UNROLL
    for (int tap = 0; tap < 2; tap++) {
        low[tap] = vmlal_u8(vmull_u8(vget_low_u8(a.val[tap]), vget_low_u8(of_a)),
                            vget_low_u8(b.val[tap]), vget_low_u8(of_b));
        high[tap] = vmlal_high_u8(vmull_high_u8(a.val[tap], of_a), b.val[tap], of_b);
    }
    return vraddhn_high_u16(vraddhn_u16(low[0], pull(low[0], low[1], t.val[2])), high[0],
                            pull(high[0], high[1], t.val[3]));
}

/* Rows are made together, to share the tables: as many as read four rows of the frame. */
INLINE int band_height(method how) { return how == PICK ? BAND_ROWS : BAND_ROWS / 2; }

typedef struct {
    rp_row_pair rows[BAND_ROWS];
    uint8_t *outs[BAND_ROWS];
    const uint8_t *tables;
    const int32_t *starts;
} band;

/* Makes the next group of each row, `offset` bytes into it. With a `mask`, the other lanes keep
 * what is there, which is the start of the next row. */
INLINE void resize_band(method how, int window, band *b, ptrdiff_t offset, const uint8x16_t *mask) {
    uint8x16x4_t t = {0};
    if (how == BLEND) {
        t = vld1q_u8_x4(b->tables);
    } else {
        t.val[0] = vld1q_u8(b->tables);
        t.val[1] = vld1q_u8(b->tables + 16 * (how == AVERAGE));
    }
    b->tables += 16 * table_vectors(how);
    KEEP_POINTER(b->tables);
    ptrdiff_t starts[4], parts = window == SCATTERED ? 4 : 1;
    UNROLL
    for (int v = 0; v < parts; v++)
        starts[v] = *b->starts++;
    UNROLL
    for (int r = 0; r < band_height(how); r++) {
        uint8x16_t bytes = resize_group(how, window, b->rows + r, starts, t);
        uint8_t *out = b->outs[r] + offset;
        vst1q_u8(out, mask ? vbslq_u8(*mask, bytes, vld1q_u8(out)) : bytes);
    }
}

INLINE void resize_rows(method how, int window, const rp_resizing *resizing, ptrdiff_t first_row,
                        ptrdiff_t rows, uint8_t *out) {
    const plan p = *(const plan *)resizing->plan;
    const rp_plane plane = *resizing->plane;
    const rp_taps taps = *resizing->rows;
    ptrdiff_t group_bytes = p.group_pixels * plane.channels;
    ptrdiff_t row_bytes = resizing->columns->count * plane.channels;
    for (ptrdiff_t i = 0; i < rows; i += band_height(how)) {
        band b = {.tables = p.tables, .starts = p.starts};
        ptrdiff_t start = window == SCATTERED ? 0 : *b.starts++, offset = 0;
        UNROLL
        for (int r = 0; r < band_height(how); r++) {
            ptrdiff_t row = r ? least(i + r, rows - 1) : i; /* a short band repeats its last */
            b.rows[r] = row_pair(&plane, &taps, first_row + row);
            b.rows[r].near += start, b.rows[r].far += start;
            b.outs[r] = out + row * row_bytes;
        }
        for (; offset <= row_bytes - 16; offset += group_bytes)
            resize_band(how, window, &b, offset, NULL);
        for (; offset < row_bytes; offset += group_bytes) {
            uint8x16_t mask =
                vcltq_u8(vld1q_u8(lane_numbers), vdupq_n_u8((uint8_t)(row_bytes - offset)));
            resize_band(how, window, &b, offset, &mask);
        }
    }
}

INLINE void resize_by(method how, const rp_resizing *resizing, ptrdiff_t first_row, ptrdiff_t rows,
                      uint8_t *out) {
    switch (((const plan *)resizing->plan)->window) {
    case 1: resize_rows(how, 1, resizing, first_row, rows, out); break;
    case 2: resize_rows(how, 2, resizing, first_row, rows, out); break;
    case 3: resize_rows(how, 3, resizing, first_row, rows, out); break;
    case 4: resize_rows(how, 4, resizing, first_row, rows, out); break;
    default: resize_rows(how, SCATTERED, resizing, first_row, rows, out); break;
    }
}

void rp_neon_resize(const rp_resizing *resizing, ptrdiff_t first_row, ptrdiff_t rows,
                    uint8_t *out) {
    const plan *p = resizing->plan;
    if (p->window == NO_WINDOW)
        rp_plain_frame_kernels.resize(resizing, first_row, rows, out);
    else if (p->window == DENSE)
        rp_neon_resize_dense(resizing, first_row, rows, out);
    else if (p->method == PICK)
        resize_by(PICK, resizing, first_row, rows, out);
    else if (p->method == AVERAGE)
        resize_by(AVERAGE, resizing, first_row, rows, out);
    else
        resize_by(BLEND, resizing, first_row, rows, out);
}
