#include "values.h"

INLINE void read_values(rp_type type, rp_anchor_values values, const char *first, ptrdiff_t count,
                        float *out) {
    for (ptrdiff_t i = 0; i < count; i++)
        out[i] =
            (raw_value(type, first + i * values.value_stride) - (float)values.zero) * values.scale;
}

void rp_read_values(const rp_anchor_values *values, const char *first, ptrdiff_t count,
                    float *out) {
    WITH_OUTPUT_TYPE(values->type, read_values, *values, first, count, out);
}

/* The anchors that are looked at, and how far below 0 quantizing may take a probability. */
enum { SAMPLED_ANCHORS = 64 };
#define LEAST_PROBABILITY -0.1f

static float least_possible(const rp_anchor_values *values) {
    switch (values->type) {
    case RP_U8:
    case RP_U16: return (float)-values->zero * values->scale;
    case RP_I8: return (float)(INT8_MIN - values->zero) * values->scale;
    case RP_I16: return (float)(INT16_MIN - values->zero) * values->scale;
    default: return -INFINITY;
    }
}

INLINE void find_least(rp_type type, const char *p, ptrdiff_t step, ptrdiff_t count, float *found) {
    float low = *found;
    for (ptrdiff_t i = 0; i < count; i++) {
        float value = raw_value(type, p + i * step);
        low = value < low ? value : low;
    }
    *found = low;
}

static bool any_negative(const rp_level *level, const rp_anchor_values *values, ptrdiff_t anchors,
                         ptrdiff_t count) {
    if (!values->data || least_possible(values) >= LEAST_PROBABILITY)
        return false;
    float low = INFINITY;
    for (uint32_t a = 0; a < (uint32_t)anchors; a++) {
        const char *first = anchor_at(values, place_of_anchor(level, a));
        WITH_OUTPUT_TYPE(values->type, find_least, first, values->value_stride, count, &low);
    }
    return (low - (float)values->zero) * values->scale < LEAST_PROBABILITY;
}

/* Widens `range` to the values, unless one of them lies outside [0, 1]. */
static bool all_fractions(const rp_level *level, const rp_anchor_values *values, ptrdiff_t anchors,
                          ptrdiff_t count, float range[2]) {
    for (uint32_t a = 0; values->data && a < (uint32_t)anchors; a++) {
        const char *first = anchor_at(values, place_of_anchor(level, a));
        for (ptrdiff_t i = 0; i < count; i++) {
            float value;
            rp_read_values(values, first + i * values->value_stride, 1, &value);
            if (!(value >= 0 && value <= 1))
                return false;
            range[0] = fminf(range[0], value);
            range[1] = fmaxf(range[1], value);
        }
    }
    return true;
}

bool rp_activation_is_doubtful(const rp_selection *job) {
    float range[2] = {INFINITY, -INFINITY};
    ptrdiff_t left = SAMPLED_ANCHORS;
    for (const rp_level *l = job->levels; left > 0 && l < job->levels + job->level_count; l++) {
        ptrdiff_t anchors = least(left, l->rows * l->columns * l->slots);
        left -= anchors;
        if (job->activation == RP_IDENTITY) {
            if (any_negative(l, &l->scores, anchors, job->classes) ||
                any_negative(l, &l->objectness, anchors, 1))
                return true;
        } else if (!all_fractions(l, &l->scores, anchors, job->classes, range) ||
                   !all_fractions(l, &l->objectness, anchors, 1, range)) {
            return false;
        }
    }
    return range[0] < range[1];
}
