/* Noticing scores that are logits where probabilities were expected, or the reverse. */
#include "values.h"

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

INLINE void find_below(rp_type type, const char *p, ptrdiff_t step, ptrdiff_t count, float floor,
                       int *found) {
    int any = 0;
    for (ptrdiff_t i = 0; i < count; i++)
        any |= raw_value(type, p + i * step) < floor;
    *found |= any;
}

static bool any_below(rp_type type, const char *p, ptrdiff_t step, ptrdiff_t count, float floor) {
    int found = 0;
    if (type == RP_F32 && step == sizeof(float)) /* which the compiler makes vectors of */
        find_below(RP_F32, p, sizeof(float), count, floor, &found);
    else
        WITH_OUTPUT_TYPE(type, find_below, p, step, count, floor, &found);
    return found;
}

static bool any_negative(const rp_level *level, const rp_anchor_values *v, ptrdiff_t anchors,
                         ptrdiff_t count) {
    if (!v->data || least_possible(v) >= LEAST_PROBABILITY)
        return false;
    const float floor = LEAST_PROBABILITY / v->scale + (float)v->zero;
    /* Go along the anchors of a row if they are adjacent, and else along each anchor's values. */
    const bool planes = level->slots == 1 && v->column_stride == type_size(v->type);
    for (ptrdiff_t a = 0; a < anchors; a += planes ? level->columns : 1) {
        const char *first = anchor_at(v, place_of_anchor(level, (uint32_t)a));
        for (ptrdiff_t i = 0; i < (planes ? count : 1); i++)
            if (planes ? any_below(v->type, first + i * v->value_stride, v->column_stride,
                                   least(level->columns, anchors - a), floor)
                       : any_below(v->type, first, v->value_stride, count, floor))
                return true;
    }
    return false;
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
