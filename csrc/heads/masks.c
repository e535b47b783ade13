/* For each object: the window of the prototypes that lies under its box, their weighted sum there,
 * and that sum enlarged to the frame's pixels. */
#include "masks.h"

#include "core/arena.h"
#include "mask_loops.h"

typedef struct {
    rp_mask_taps taps[2];
    float *coefficients, *logits, *above, *below;
    int16_t *whole;
    int32_t *starts;
} memory;

static memory lay_out(const rp_head_masks *job, arena *a) {
    ptrdiff_t size[2] = {0, 0};
    memory m;
    for (int axis = 0; axis < 2; axis++) {
        for (ptrdiff_t i = 0; i < job->count; i++)
            size[axis] = most(size[axis], job->patches[i].size[axis]);
        m.taps[axis].cells = arena_take(a, size[axis], sizeof(int32_t));
        m.taps[axis].weights = arena_take(a, size[axis], sizeof(float));
    }
    m.above = arena_take(a, size[0], sizeof(float));
    m.below = arena_take(a, size[0], sizeof(float));
    m.coefficients = arena_take(a, job->channels, sizeof(float));
    m.whole = arena_take(a, job->channels, sizeof(int16_t));
    m.starts = arena_take(a, job->map_size[1] + 1, sizeof(int32_t));
    m.logits = arena_take(a, (job->map_size[0] + QUAD) * (job->map_size[1] + 1), sizeof(float));
    return m;
}

size_t rp_head_masks_scratch(const rp_head_masks *job) {
    arena a = {0};
    lay_out(job, &a);
    return arena_size(a);
}

/* The first pixel whose index is at least `edge`. */
static ptrdiff_t pixel_from(float edge, ptrdiff_t size) {
    return edge > 0 ? edge < (double)size ? (ptrdiff_t)ceilf(edge) : size : 0;
}

void rp_measure_head_masks(const rp_head_masks *job, const float *box) {
    for (rp_mask_patch *p = job->patches; p < job->patches + job->count; p++, box += 4) {
        for (int axis = 0; axis < 2; axis++) {
            p->corner[axis] = pixel_from(box[axis], job->frame->size[axis]);
            p->size[axis] = pixel_from(box[axis + 2], job->frame->size[axis]) - p->corner[axis];
        }
        if (p->size[0] <= 0 || p->size[1] <= 0)
            *p = (rp_mask_patch){0};
    }
}

/* How many cells of the map one pixel of the frame is. */
static float step_of(const rp_head_masks *job, int axis) {
    return (float)job->map_size[axis] / (float)job->input_size[axis] / job->frame->gain[axis];
}

/* Sets a patch's taps along an axis. Returns the window's first cell, and its `length`. */
static ptrdiff_t find_taps(const rp_head_masks *job, const rp_mask_patch *patch, int axis,
                           rp_mask_taps *taps, ptrdiff_t *length) {
    const ptrdiff_t cells = job->map_size[axis];
    const int32_t count = (int32_t)patch->size[axis];
    const float step = step_of(job, axis), last = (float)(cells - 1);
    const float origin = ((float)patch->corner[axis] + 0.5f) * step - 0.5f +
                         job->frame->padding[axis] * (float)cells / (float)job->input_size[axis];
    ptrdiff_t start = (ptrdiff_t)clamp_float(origin, 0, last);
    ptrdiff_t end = (ptrdiff_t)clamp_float(origin + (float)(count - 1) * step, 0, last);
    *length = least(end + 2, cells) - start;
    if (axis == 0) {
        *length = least(ceil_div(*length, WINDOW_STEP) * WINDOW_STEP, cells);
        start = least(start, cells - *length);
    }
    int32_t *before = taps->cells;
    float *weights = taps->weights;
    for (int32_t i = 0; i < count; i++) {
        float at = clamp_float(origin + (float)i * step, 0, last);
        before[i] = (int32_t)at - (int32_t)start;
        weights[i] = at - (float)(int32_t)at;
    }
    taps->count = count;
    return start;
}

static void enlarge_row(const float *logits, const rp_mask_taps *x, float *out) {
    for (ptrdiff_t i = 0; i < x->count; i++) {
        const float *pair = logits + x->cells[i];
        out[i] = pair[0] + x->weights[i] * (pair[1] - pair[0]);
    }
}

static void enlarge_plainly(const rp_mask_window *w, const memory *m, uint8_t *restrict pixels) {
    const rp_mask_taps *x = &m->taps[0], *y = &m->taps[1];
    const ptrdiff_t width = x->count;
    float *above = m->above, *below = m->below;
    for (ptrdiff_t i = 0, row = -2; i < y->count; i++, pixels += width) {
        if (y->cells[i] != row) {
            float *spare = above;
            above = below, below = spare;
            if (y->cells[i] != row + 1)
                enlarge_row(w->logits + y->cells[i] * w->pitch, x, above);
            row = y->cells[i];
            enlarge_row(w->logits + (row + 1) * w->pitch, x, below);
        }
        const float weight = y->weights[i];
        for (ptrdiff_t j = 0; j < width; j++)
            pixels[j] = above[j] + weight * (below[j] - above[j]) > 0;
    }
}

static void enlarge(const rp_mask_window *w, const memory *m, float step, rp_backend backend,
                    uint8_t *pixels) {
#ifdef __aarch64__
    if (backend != RP_SCALAR && m->taps[0].count >= NEON_STRIP && step <= NEON_MOST_STEP) {
        rp_neon_enlarge_mask(w, m->taps, m->starts, pixels);
        return;
    }
#endif
    (void)step, (void)backend;
    enlarge_plainly(w, m, pixels);
}

static void sum_prototypes(const rp_mask_window *w, const memory *m, bool byte_coefficients,
                           rp_backend backend) {
#ifdef __aarch64__
    if (backend != RP_SCALAR && byte_coefficients && rp_neon_sum_prototypes(w, m->whole))
        return;
#endif
    (void)m, (void)byte_coefficients;
    FOR_BACKEND(rp_mask_loops, backend)->sum_prototypes(w);
}

/* Reads an anchor's coefficients, less their zero point. Returns whether they are 8-bit. */
static bool read_coefficients(const rp_head_masks *job, int64_t anchor, float *out) {
    const rp_anchor_place place = place_of_anchor(job->head->grids, (uint32_t)anchor);
    rp_anchor_values unscaled = job->head->levels[place.level].extras;
    unscaled.scale = 1;
    rp_read_values(&unscaled, anchor_at(&unscaled, place), job->channels, out);
    return unscaled.type == RP_U8 || unscaled.type == RP_I8;
}

static void make_mask(const rp_head_masks *job, ptrdiff_t index, rp_backend backend, memory *m) {
    const rp_mask_patch *patch = job->patches + index;
    rp_mask_window w = {.prototypes = job->prototypes,
                        .channels = job->channels,
                        .coefficients = m->coefficients,
                        .logits = m->logits};
    w.prototypes.data +=
        find_taps(job, patch, 0, &m->taps[0], &w.columns) * w.prototypes.column_stride +
        find_taps(job, patch, 1, &m->taps[1], &w.rows) * w.prototypes.row_stride;
    w.pitch = w.columns + QUAD;
    for (ptrdiff_t row = 0; row < w.rows; row++)
        memset(w.logits + row * w.pitch + w.columns, 0, sizeof(float[QUAD]));
    memset(w.logits + w.rows * w.pitch, 0, (size_t)w.pitch * sizeof(float));

    const bool bytes = read_coefficients(job, job->anchors[index], m->coefficients);
    for (ptrdiff_t c = 0; c < w.channels; c++)
        w.bias -= w.coefficients[c] * (float)w.prototypes.zero;

    sum_prototypes(&w, m, bytes, backend);
    enlarge(&w, m, step_of(job, 0), backend, patch->pixels);
}

void rp_make_head_masks(const rp_head_masks *job, rp_backend backend, void *scratch,
                        rp_interrupt *interrupt) {
    arena a = arena_over(scratch);
    memory m = lay_out(job, &a);
    const double cell_work = (double)step_of(job, 0) * step_of(job, 1) * (double)job->channels;
    for (ptrdiff_t i = 0; i < job->count; i++) {
        const double pixels = (double)job->patches[i].size[0] * (double)job->patches[i].size[1];
        if (interrupted(interrupt, (int64_t)fmin(pixels * (1 + cell_work), WORK_PER_POLL)))
            return;
        if (pixels > 0)
            make_mask(job, i, backend, &m);
    }
}
