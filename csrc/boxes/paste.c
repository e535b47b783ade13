/* Each row of the mask is stretched across once, and each row of pixels blends two such rows. The
 * loops over pixels are plain enough for the compiler to vectorise. */
#include "boxes/paste.h"

#include "core/arena.h"

/* Columns of pixels that are done at a time, with their taps and rows on the stack. */
enum { BLOCK = 512 };

/* The pixels from `first` to `last` of one axis, and the cells of the padded mask in each. */
typedef struct {
    int64_t first, last;
    float step;
} pixel_span;

/* Callers refuse corners that reach this far, but a buffer can change after it was checked. */
INLINE int64_t truncated(float v) { return fabsf(v) < 0x1p60f ? (int64_t)v : 0; }

static pixel_span span_of(const rp_paste *job, const float *box, int axis) {
    const ptrdiff_t padded = job->side + 2 * job->padding;
    const float low = box[axis], high = box[axis + 2], middle = (high + low) * 0.5f;
    const float reach = ((high - low) * 0.5f) * (float)((double)padded / (double)job->side);
    const int64_t first = truncated(middle - reach), last = truncated(middle + reach);
    return (pixel_span){first, last, (float)padded / (float)(last > first ? last - first + 1 : 1)};
}

INLINE int64_t first_on_image(pixel_span span) { return span.first > 0 ? span.first : 0; }

void rp_paste_window(const rp_paste *job, const float *box, int64_t *window) {
    for (int axis = 0; axis < 2; axis++) {
        const pixel_span span = span_of(job, box, axis);
        const int64_t stop = span.last < job->image[axis] ? span.last + 1 : job->image[axis];
        window[axis] = first_on_image(span);
        window[axis + 2] = stop - window[axis];
    }
    if (window[2] <= 0 || window[3] <= 0)
        memset(window, 0, 4 * sizeof *window);
}

/* The scratch holds the mask within one ring of zeros, which stands for all of the padding. */
INLINE float *take_cells(const rp_paste *job, arena *memory) {
    return arena_take(memory, (job->side + 2) * (job->side + 2), sizeof(float));
}

size_t rp_paste_scratch(const rp_paste *job) {
    arena memory = arena_over(NULL);
    take_cells(job, &memory);
    return arena_size(memory);
}

static void read_mask(const rp_paste *job, const rp_matrix *mask, float *cells) {
    const ptrdiff_t pitch = job->side + 2;
    memset(cells, 0, (size_t)(pitch * pitch) * sizeof *cells);
    for (ptrdiff_t y = 0; y < job->side; y++) {
        float *row = cells + (y + 1) * pitch + 1;
        for (ptrdiff_t x = 0; x < job->side; x++) {
            const float v =
                ((float)read_value(mask->type, matrix_at(mask, y, x)) - job->zero) * job->scale;
            row[x] = job->sigmoid ? 1 / (1 + expf(-v)) : v;
        }
    }
}

/* Two cells of the scratch along one axis, and the weight of the second. */
typedef struct {
    int32_t low, high;
    float weight;
} mask_tap;

INLINE mask_tap tap_of(const rp_paste *job, pixel_span span, ptrdiff_t pixel) {
    const ptrdiff_t last = job->side + 2 * job->padding - 1;
    const float offset = (float)(first_on_image(span) + pixel - span.first);
    const float t = clamp_float(span.step * (offset + 0.5f) - 0.5f, 0, (float)last);
    const ptrdiff_t cell = (ptrdiff_t)t, shift = 1 - job->padding;
    return (mask_tap){(int32_t)clamp(cell + shift, 0, job->side + 1),
                      (int32_t)clamp(least(cell + 1, last) + shift, 0, job->side + 1),
                      t - (float)cell};
}

INLINE float blend(float low, float high, float weight) {
    return (1 - weight) * low + weight * high;
}

static void stretch(float *restrict out, const float *cells, const mask_tap *taps,
                    ptrdiff_t count) {
    for (ptrdiff_t x = 0; x < count; x++)
        out[x] = blend(cells[taps[x].low], cells[taps[x].high], taps[x].weight);
}

INLINE void blend_rows(char *restrict out, const float *upper, const float *lower, float weight,
                       float threshold, ptrdiff_t count) {
    if (isnan(threshold))
        for (ptrdiff_t x = 0; x < count; x++)
            ((float *)out)[x] = blend(upper[x], lower[x], weight);
    else
        for (ptrdiff_t x = 0; x < count; x++)
            out[x] = blend(upper[x], lower[x], weight) > threshold;
}

void rp_paste_mask(const rp_paste *job, const rp_matrix *mask, const float *box,
                   const rp_matrix *patch, void *scratch, rp_interrupt *interrupt) {
    const pixel_span across = span_of(job, box, 0), down = span_of(job, box, 1);
    const ptrdiff_t pitch = job->side + 2;
    arena memory = arena_over(scratch);
    float *cells = take_cells(job, &memory);
    read_mask(job, mask, cells);
    if (interrupted(interrupt, 4 * (int64_t)pitch * pitch))
        return;
    for (ptrdiff_t start = 0; start < patch->columns; start += BLOCK) {
        const ptrdiff_t count = least(BLOCK, patch->columns - start);
        mask_tap taps[BLOCK];
        for (ptrdiff_t x = 0; x < count; x++)
            taps[x] = tap_of(job, across, start + x);
        /* Neighbouring rows of the mask differ in parity, so each parity has one buffer. */
        float rows[2][BLOCK];
        int32_t held[2] = {-1, -1};
        for (ptrdiff_t y = 0; y < patch->rows && !interrupted(interrupt, count + 16); y++) {
            const mask_tap tap = tap_of(job, down, y);
            for (int32_t row = tap.low; row <= tap.high; row++)
                if (held[row & 1] != row)
                    stretch(rows[row & 1], cells + (held[row & 1] = row) * pitch, taps, count);
            blend_rows((char *)matrix_at(patch, y, start), rows[tap.low & 1], rows[tap.high & 1],
                       tap.weight, job->threshold, count);
        }
    }
}
