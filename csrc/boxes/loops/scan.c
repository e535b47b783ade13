/* The scan for scores that reach a sieve's floor, along whichever axis is adjacent in memory. */
#include "boxes/candidates.h"
#include "simd.h"

/* Scores from (anchor, class_index) on: down the anchors, or across the classes and on into the
 * following anchors. */
typedef struct {
    ptrdiff_t anchor, class_index, count;
    bool down;
} stretch;

NOINLINE void judge_at(rp_sieve *s, stretch line, ptrdiff_t index) {
    uint32_t classes = (uint32_t)s->job->scores.columns;
    uint32_t across = (uint32_t)(line.class_index + index);
    if (line.down)
        rp_judge_score(s, line.anchor + index, line.class_index);
    else
        rp_judge_score(s, line.anchor + across / classes, across % classes);
}

INLINE void scan_stretch(rp_type type, rp_sieve *s, stretch line) {
    const rp_matrix *scores = &s->job->scores;
    const char *first = matrix_at(scores, line.anchor, line.class_index);
    ptrdiff_t stride = line.down ? scores->row_stride : scores->column_stride;
    bool softmax = s->job->activation == RP_SOFTMAX, varies = softmax && line.down;
    const float *floors = softmax ? s->m.floors + line.anchor : &s->floor;
    if (stride != type_size(type) || line.count < LINE_FLOATS) {
        for (ptrdiff_t i = 0; i < line.count; i++)
            if ((float)read_value(type, first + i * stride) >= floors[varies ? i : 0])
                judge_at(s, line, i);
        return;
    }
    group floor = group_of(vec_splat(*floors));
    for (ptrdiff_t next = 0; next < line.count; next += LINE_FLOATS) {
        ptrdiff_t at = least(next, line.count - LINE_FLOATS); /* the last group overlaps */
        group g = group_widen(type, first + at * type_size(type), vec_splat(0));
        if (varies)
            floor = group_load((const char *)(floors + at));
        EACH_VEC (i)
            g.val[i] = vec_at_least(g.val[i], floor.val[i]);
        for (unsigned lanes = group_bits(g) >> (next - at); lanes; lanes &= lanes - 1)
            judge_at(s, line, next + __builtin_ctz(lanes));
    }
}

INLINE vec any_at_least(rp_type type, const char *p, vec floor) {
    group g = group_widen(type, p, vec_splat(0));
    vec any = vec_splat(0);
    EACH_VEC (i)
        any = vec_or(any, vec_at_least(g.val[i], floor));
    return any;
}

/* The first anchor from `line`'s on with a score that reaches its floor, or else the last. A row of
 * a few groups is over before scan_stretch has paid for setting up. */
INLINE ptrdiff_t skip_anchors(rp_type type, const rp_sieve *s, stretch line) {
    const rp_matrix m = s->job->scores;
    const ptrdiff_t last = (line.count - LINE_FLOATS) * type_size(type);
    const bool softmax = s->job->activation == RP_SOFTMAX;
    for (; line.anchor < m.rows - 1; line.anchor++) {
        const char *first = matrix_at(&m, line.anchor, line.class_index);
        vec floor = vec_splat(softmax ? s->m.floors[line.anchor] : s->floor), any = vec_splat(0);
        for (ptrdiff_t at = 0; at < last; at += LINE_FLOATS * type_size(type))
            any = vec_or(any, any_at_least(type, first + at, floor));
        if (vec_bits(vec_or(any, any_at_least(type, first + last, floor))))
            break;
    }
    return line.anchor;
}

INLINE void scan_classes_of(rp_type type, rp_sieve *s, ptrdiff_t first, ptrdiff_t classes) {
    const rp_matrix *m = &s->job->scores;
    ptrdiff_t size = type_size(type), lines = m->rows;
    stretch line = {0, first, classes, false};
    if (classes == m->columns && m->column_stride == size && m->row_stride == classes * size &&
        s->job->activation != RP_SOFTMAX) {
        line.count *= m->rows;
        lines = 1;
    } else if (m->row_stride == size || classes < LINE_FLOATS / 4) {
        line = (stretch){0, first, m->rows, true};
        lines = classes;
    }
    bool skipping = !line.down && lines > 1 && m->column_stride == size && classes >= LINE_FLOATS;
    for (; lines > 0; lines--, line.anchor += !line.down, line.class_index += line.down) {
        if (skipping) {
            line.anchor = skip_anchors(type, s, line);
            lines = m->rows - line.anchor;
        }
        scan_stretch(type, s, line);
    }
}

NOINLINE void scan_classes(rp_sieve *s, ptrdiff_t start, ptrdiff_t stop) {
    if (start < stop && s->job->scores.rows > 0)
        WITH_CONSTANT_TYPE(s->job->scores.type, scan_classes_of, s, start, stop - start);
}

static ptrdiff_t select_candidates(const rp_selection *job, ptrdiff_t capacity, void *scratch) {
    rp_sieve sieve = rp_start_sieve(job, capacity, scratch);
    scan_classes(&sieve, 0, job->background);
    scan_classes(&sieve, job->background + 1, job->scores.columns);
    return rp_rank_candidates(&sieve);
}

const rp_scan_table PER_BACKEND(rp_scan) = {.select = select_candidates};
