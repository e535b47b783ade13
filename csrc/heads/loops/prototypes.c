/* Summing mask prototypes in floats, with vectors along whichever axis is adjacent in memory. */
#include "heads/mask_loops.h"
#include "simd.h"

INLINE vec vec_of_raw(rp_type type, const char *p) {
    if (type == RP_F32 || type == RP_F16 || type == RP_U8 || type == RP_I8)
        return vec_widen(type, p, 0);
    float values[VEC_FLOATS];
    UNROLL for (int i = 0; i < VEC_FLOATS; i++) values[i] =
        raw_value(type, p + i * type_size(type));
    return vec_of(values);
}

/* `cells` adjacent cells, through all the planes. */
INLINE void sum_planes(rp_type type, int cells, const rp_mask_window *w, const char *p,
                       float *out) {
    const int vectors = cells / VEC_FLOATS;
    const ptrdiff_t step = w->prototypes.value_stride;
    group sums = group_of(vec_splat(w->bias));
    for (ptrdiff_t c = 0; c < w->channels; c++) {
        const vec coefficient = vec_splat(w->coefficients[c]);
        UNROLL for (int i = 0; i < vectors; i++) {
            vec values = vec_of_raw(type, p + c * step + i * VEC_FLOATS * type_size(type));
            sums.val[i] = vec_mul_add(sums.val[i], values, coefficient);
        }
    }
    UNROLL for (int i = 0; i < vectors; i++) vec_store((char *)(out + i * VEC_FLOATS), sums.val[i]);
}

/* QUAD cells, each with its channels adjacent. */
INLINE void sum_pixels(rp_type type, const rp_mask_window *w, const char *p, float *out) {
    const ptrdiff_t step = w->prototypes.column_stride;
    vec sums[QUAD] = {vec_splat(0), vec_splat(0), vec_splat(0), vec_splat(0)};
    for (ptrdiff_t c = 0; c < w->channels; c += VEC_FLOATS) {
        const vec coefficients = vec_load((const char *)(w->coefficients + c));
        UNROLL for (int i = 0; i < QUAD; i++) {
            vec values = vec_of_raw(type, p + i * step + c * type_size(type));
            sums[i] = vec_mul_add(sums[i], values, coefficients);
        }
    }
    UNROLL for (int i = 0; i < QUAD; i++) {
        float lanes[VEC_FLOATS];
        vec_store((char *)lanes, sums[i]);
        UNROLL for (int half = VEC_FLOATS / 2; half > 0; half /= 2) {
            UNROLL for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
        }
        out[i] = lanes[0] + w->bias;
    }
}

INLINE void sum_window(rp_type type, const rp_mask_window *w) {
    const rp_anchor_values *v = &w->prototypes;
    for (ptrdiff_t row = 0; row < w->rows; row++) {
        const char *first = v->data + row * v->row_stride;
        float *out = w->logits + row * w->pitch;
        ptrdiff_t x = 0;
        if (v->column_stride == type_size(type)) {
            for (; x + LINE_FLOATS <= w->columns; x += LINE_FLOATS)
                sum_planes(type, LINE_FLOATS, w, first + x * type_size(type), out + x);
            for (; x + WINDOW_STEP <= w->columns; x += WINDOW_STEP)
                sum_planes(type, WINDOW_STEP, w, first + x * type_size(type), out + x);
        } else if (v->value_stride == type_size(type) && w->channels % VEC_FLOATS == 0) {
            for (; x + QUAD <= w->columns; x += QUAD)
                sum_pixels(type, w, first + x * v->column_stride, out + x);
        }
        for (; x < w->columns; x++) {
            float sum = w->bias;
            for (ptrdiff_t c = 0; c < w->channels; c++)
                sum += w->coefficients[c] *
                       raw_value(type, first + x * v->column_stride + c * v->value_stride);
            out[x] = sum;
        }
    }
}

static void sum_prototypes(const rp_mask_window *window) {
    const rp_mask_window w = *window; /* which the stores cannot change */
    WITH_OUTPUT_TYPE(w.prototypes.type, sum_window, &w);
}

const rp_mask_loops PER_BACKEND(rp_mask_loops) = {sum_prototypes};
