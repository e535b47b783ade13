/* Nearly all scores are far below the threshold. A floor under the raw values rules those out
 * without an activation; whatever reaches the floor is then judged exactly. */
#include "boxes/selector.h"

/* Far more than float32 rounding can move a probability (relatively) or a logit. */
#define SLACK 1e-3

/* Where most scores pass and only an anchor's best class counts, as in a run for mAP, the scan
 * rules out too little to pay. It is then tried only once in so many blocks. */
enum { BLOCKS_PER_TRIAL = 15 };

static void lay_out(selector *s, ptrdiff_t capacity, arena *memory) {
    s->list = rp_lay_out_ranking(capacity, s->job->limit, memory);
    s->hits = arena_take(memory, SCAN_VALUES, sizeof *s->hits);
    s->rows = arena_take(memory, SCAN_ANCHORS, sizeof *s->rows);
    s->bests = arena_take(memory, SCAN_ANCHORS, sizeof *s->bests);
    s->best_of_row = arena_take(memory, SCAN_ANCHORS, sizeof *s->best_of_row);
    s->logits = arena_take(memory, s->job->classes + QUAD, sizeof *s->logits);
}

size_t rp_select_scratch(const rp_selection *job, ptrdiff_t capacity) {
    /* Where the sum might wrap around, ask for more than any allocator has. */
    if (capacity > PTRDIFF_MAX / 32 || job->classes > PTRDIFF_MAX / 32)
        return PTRDIFF_MAX;
    selector s = {.job = job};
    arena memory = {0};
    lay_out(&s, capacity, &memory);
    return arena_size(memory);
}

static bool ranks_logits(const rp_selection *job) {
    return job->rank_by_logit && job->activation == RP_SIGMOID;
}

INLINE double sigmoid(double logit, rp_type type) {
    return type == RP_F64 ? 1 / (1 + exp(-logit)) : 1 / (1 + expf(-(float)logit));
}

/* A logit below that of any probability that is at least `p`. */
static double logit_under(double p) {
    p = fmin(p, 1) * (1 - SLACK);
    return p < FLT_MIN ? -INFINITY : log(p / (1 - p)) - SLACK;
}

static void set_floors(selector *s) {
    const rp_selection *job = s->job;
    const rp_level *level = s->level;
    const double worst = s->floors_rank = s->list.worst_rank;
    const double under_worst = nextafter(worst, -INFINITY);
    double bound = rounded(job->threshold, level->scores.type);
    if (!s->ranks_logits)
        bound = fmax(bound, under_worst);
    if (job->activation == RP_SOFTMAX) {
        /* A probability is at most the sigmoid of its lead over the background, and at most the
         * exponential of its lead over the peak. Half a step is for the rounding of a quant. */
        double steps = logit_under(bound) / level->scores.scale;
        bool quantized = level->scores.scale != 1 || level->scores.zero != 0;
        s->lead_over_background = (float)(steps - 0.5 * quantized);
        s->lead_over_peak = bound < FLT_MIN ? -INFINITY : log(bound) - SLACK;
        return;
    }
    if (level->objectness.data) {
        if (bound <= 0)
            bound = -INFINITY;
        else if (job->geometric_mean)
            bound *= bound * (1 - SLACK);
        else if (job->activation == RP_IDENTITY)
            bound *= (1 - SLACK) / RP_LARGEST_PROBABILITY;
    }
    if (job->activation == RP_SIGMOID)
        bound = logit_under(bound);
    if (s->ranks_logits)
        bound = fmax(bound, under_worst);
    s->score_floor = rp_floor_above(&level->scores, bound);
    if (level->objectness.data)
        s->objectness_floor = rp_floor_above(&level->objectness, bound);
}

static double with_objectness(const selector *s, const char *p, double score) {
    const rp_anchor_values *values = &s->level->objectness;
    double objectness = real_value(values, p);
    if (s->job->activation == RP_SIGMOID)
        objectness = sigmoid(objectness, values->type);
    if (s->job->geometric_mean)
        return sqrtf(clamp_float((float)objectness, 0, 1) * clamp_float((float)score, 0, 1));
    return rounded(objectness * score, s->level->scores.type);
}

static void judge(selector *s, const tile *t, uint32_t row, uint32_t class_index, double raw) {
    const rp_type type = t->scores.type;
    const uint32_t position = position_of(s, t, row, class_index);
    const double value = dequantized(&s->level->scores, raw);
    if (s->ranks_logits) {
        if (can_place(&s->list, value, position) &&
            (passes(s, 0, class_index) || passes(s, sigmoid(value, type), class_index)))
            add_candidate(&s->list, value, position);
        return;
    }
    double score = s->job->activation == RP_SIGMOID ? sigmoid(value, type) : value;
    if (t->objectness.data)
        score = with_objectness(s, matrix_at(&t->objectness, row, 0), score);
    if (passes(s, score, class_index) && can_place(&s->list, score, position))
        add_candidate(&s->list, score, position);
}

/* The classes of one anchor come in rising order. */
INLINE void take_hit(selector *s, const tile *t, uint32_t row, uint32_t class_index) {
    const double raw = read_value(t->scores.type, matrix_at(&t->scores, row, class_index));
    if (s->job->multi_label || t->scores.columns == 1) {
        judge(s, t, row, class_index, raw);
    } else if (s->best_of_row[row]) {
        best_class *best = s->bests + s->best_of_row[row] - 1;
        if (raw > best->raw)
            *best = (best_class){raw, class_index, row};
    } else if (!isnan(raw)) {
        s->bests[s->best_count++] = (best_class){raw, class_index, row};
        s->best_of_row[row] = (uint16_t)s->best_count;
    }
}

INLINE ptrdiff_t best_in_row(rp_type type, const char *p, ptrdiff_t stride, ptrdiff_t count) {
    ptrdiff_t best = 0;
    while (best < count - 1 && isnan(read_value(type, p + best * stride)))
        best++;
    double peak = read_value(type, p + best * stride);
    for (ptrdiff_t c = best + 1; c < count; c++) {
        const double raw = read_value(type, p + c * stride);
        if (__builtin_expect(raw > peak, 0)) {
            peak = raw;
            best = c;
        }
    }
    return best;
}

/* Takes only the best of classes [start, stop) of each anchor, without a scan. */
static void take_best_classes(selector *s, const tile *t, ptrdiff_t top, ptrdiff_t rows,
                              ptrdiff_t start, ptrdiff_t stop) {
    const rp_matrix m = t->scores;
    for (ptrdiff_t row = top; row < top + rows; row++) {
        const char *p = matrix_at(&m, row, start);
        const ptrdiff_t best = m.type == RP_F32
                                   ? best_in_row(RP_F32, p, m.column_stride, stop - start)
                                   : best_in_row(m.type, p, m.column_stride, stop - start);
        take_hit(s, t, (uint32_t)row, (uint32_t)(start + best));
    }
}

/* Whether to scan along each anchor's classes, and not along each class's anchors. */
static bool scans_across(const rp_matrix *scores) {
    const ptrdiff_t size = type_size(scores->type), bytes = scores->columns * size;
    if (scores->columns == 1 || scores->row_stride == size)
        return false;
    return scores->column_stride == size && (bytes >= CHUNK || scores->row_stride == bytes);
}

/* Takes the hits among classes [start, stop) of `rows` anchors, and returns how many there are. */
static ptrdiff_t take_hits(selector *s, const tile *t, ptrdiff_t top, ptrdiff_t rows,
                           ptrdiff_t start, ptrdiff_t stop) {
    rp_matrix block = t->scores;
    block.data = matrix_at(&t->scores, top, start);
    block.rows = rows;
    block.columns = stop - start;
    const bool across = rows == 1 || scans_across(&block);
    if (!across)
        block = (rp_matrix){block.data, block.type,          block.columns,
                            rows,       block.column_stride, block.row_stride};
    const ptrdiff_t count = s->loops->reaching(&block, &s->score_floor, s->hits);
    const uint32_t width = (uint32_t)block.columns;
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint32_t line = s->hits[i] / width, place = s->hits[i] % width;
        const uint32_t row = across ? line : place;
        if (!(s->left_out >> row % 32 & 1))
            take_hit(s, t, (uint32_t)top + row, (uint32_t)start + (across ? place : line));
    }
    return count;
}

static void scan_classes(selector *s, const tile *t, ptrdiff_t top, ptrdiff_t rows, ptrdiff_t start,
                         ptrdiff_t stop) {
    for (ptrdiff_t classes; start < stop; start += classes) {
        classes = least(SCAN_VALUES / rows, stop - start);
        ptrdiff_t hits = 0;
        if (s->unscanned_blocks > 0) {
            s->unscanned_blocks--;
            take_best_classes(s, t, top, rows, start, start + classes);
        } else {
            hits = take_hits(s, t, top, rows, start, start + classes);
            if (!s->job->multi_label && hits > rows * most(classes / 4, 4))
                s->unscanned_blocks = BLOCKS_PER_TRIAL;
        }
        if (interrupted(s->list.interrupt, rows * classes + 8 * hits))
            return;
    }
}

static void scan_anchors(selector *s, const tile *t, ptrdiff_t top, ptrdiff_t rows) {
    if (s->job->background > 0)
        scan_classes(s, t, top, rows, 0, s->job->background);
    scan_classes(s, t, top, rows, s->job->background + 1, s->job->classes);
}

/* Scans the classes of the anchors whose objectness reaches its floor. In planes, a chunk of
 * anchors costs no more than one, and an object's anchors are neighbours. */
static void scan_by_objectness(selector *s, const tile *t) {
    const rp_matrix *o = &t->objectness;
    const rp_matrix run = {o->data, o->type, 1, o->rows, 0, o->row_stride};
    const ptrdiff_t count = s->loops->reaching(&run, &s->objectness_floor, s->rows);
    const ptrdiff_t size = type_size(t->scores.type);
    const ptrdiff_t chunk = t->scores.row_stride == size && size < 8 ? CHUNK / size : 1;
    interrupted(s->list.interrupt, o->rows);
    if (2 * count > o->rows) { /* it rules out too few to pay, as in YOLOv6, where it is always 1 */
        scan_anchors(s, t, 0, o->rows);
        return;
    }
    for (ptrdiff_t i = 0; i < count && !s->list.interrupt->raised;) {
        const ptrdiff_t top = s->rows[i], rows = top + chunk <= o->rows ? chunk : 1;
        for (s->left_out = UINT32_MAX; i < count && s->rows[i] < top + rows; i++)
            s->left_out &= ~(1u << (s->rows[i] - top));
        scan_anchors(s, t, top, rows);
    }
    s->left_out = 0;
}

static void select_tile(selector *s, const tile *t) {
    if (s->floors_rank != s->list.worst_rank)
        set_floors(s);
    if (s->job->activation == RP_SOFTMAX) {
        rp_select_by_softmax(s, t);
    } else if (t->objectness.data) {
        scan_by_objectness(s, t);
    } else {
        scan_anchors(s, t, 0, t->scores.rows);
    }
    for (ptrdiff_t i = 0; i < s->best_count; i++) {
        const best_class best = s->bests[i];
        s->best_of_row[best.row] = 0;
        judge(s, t, best.row, best.class_index, best.raw);
    }
    s->best_count = 0;
}

/* Takes `count` anchors from `place` on, which lie a slot apart if `anchor_step` is 1 and the level
 * has several slots, and otherwise a column apart. */
static void select_run(selector *s, rp_anchor_place place, ptrdiff_t count, uint32_t first_anchor,
                       uint32_t anchor_step) {
    const rp_anchor_values *scores = &s->level->scores, *objectness = &s->level->objectness;
    const bool by_slot = s->level->slots > 1 && anchor_step == 1;
    tile whole = {.first_anchor = first_anchor, .anchor_step = anchor_step};
    whole.scores = (rp_matrix){anchor_at(scores, place),
                               scores->type,
                               count,
                               s->job->classes,
                               by_slot ? scores->slot_stride : scores->column_stride,
                               scores->value_stride};
    if (objectness->data)
        whole.objectness =
            (rp_matrix){anchor_at(objectness, place),
                        objectness->type,
                        count,
                        1,
                        by_slot ? objectness->slot_stride : objectness->column_stride,
                        0};
    /* Rows are kept whole where they can be, so that the scan reads straight through them. */
    const ptrdiff_t at_once = !objectness->data && scans_across(&whole.scores)
                                  ? clamp(SCAN_VALUES / s->job->classes, 1, SCAN_ANCHORS)
                                  : SCAN_ANCHORS;
    for (ptrdiff_t top = 0, rows; top < count && !s->list.interrupt->raised; top += rows) {
        tile t = whole;
        t.scores.rows = t.objectness.rows = rows = least(at_once, count - top);
        t.scores.data = matrix_at(&whole.scores, top, 0);
        if (objectness->data)
            t.objectness.data = matrix_at(&whole.objectness, top, 0);
        t.first_anchor += (uint32_t)top * anchor_step;
        select_tile(s, &t);
    }
}

static bool rows_join(const rp_level *level, const rp_anchor_values *values) {
    return !values->data || values->row_stride == level->columns * values->column_stride;
}

static bool slots_join(const rp_level *level, const rp_anchor_values *values) {
    return !values->data || values->column_stride == level->slots * values->slot_stride;
}

/* Cuts a level into as few runs of evenly spaced anchors as its strides allow. */
static void select_level(selector *s, uint32_t first_anchor) {
    const rp_level *level = s->level;
    const bool one_row = rows_join(level, &level->scores) && rows_join(level, &level->objectness);
    const bool one_slot =
        slots_join(level, &level->scores) && slots_join(level, &level->objectness);
    const ptrdiff_t rows = one_row ? 1 : level->rows, slots = one_slot ? 1 : level->slots;
    const ptrdiff_t in_row = level->rows / rows * level->columns * level->slots;
    set_floors(s);
    for (ptrdiff_t row = 0; row < rows; row++)
        for (ptrdiff_t slot = 0; slot < slots; slot++)
            select_run(s, (rp_anchor_place){.row = row, .slot = slot}, in_row / slots,
                       first_anchor + (uint32_t)(row * in_row + slot), (uint32_t)slots);
}

ptrdiff_t rp_select(const rp_selection *job, const rp_box_loops *loops, ptrdiff_t capacity,
                    void *scratch, rp_interrupt *interrupt) {
    if (job->limit == 0 || job->classes <= (job->background >= 0))
        return 0;
    selector s = {.job = job, .loops = loops};
    s.ranks_logits = ranks_logits(job);
    arena memory = arena_over(scratch);
    lay_out(&s, capacity, &memory);
    s.list.interrupt = interrupt;
    memset(s.best_of_row, 0, SCAN_ANCHORS * sizeof *s.best_of_row);

    uint32_t first_anchor = 0;
    for (s.level = job->levels; s.level < job->levels + job->level_count; s.level++) {
        const uint32_t count = (uint32_t)(s.level->rows * s.level->columns * s.level->slots);
        if (count)
            select_level(&s, first_anchor);
        first_anchor += count;
    }
    if (interrupt->raised)
        return -1;
    if (s.list.count > capacity)
        return job->limit < s.list.count / 2 ? 2 * job->limit : s.list.count;
    rp_trim_ranking(&s.list);
    rp_sort_ranking(&s.list);
    return interrupt->raised ? -1 : s.list.count;
}

void rp_read_candidates(const rp_selection *job, ptrdiff_t capacity, void *scratch, ptrdiff_t start,
                        ptrdiff_t stop, int64_t *anchors, int64_t *classes, float *scores,
                        double *ranks) {
    arena memory = arena_over(scratch);
    const rp_ranking list = rp_lay_out_ranking(capacity, job->limit, &memory);
    const uint32_t class_count = (uint32_t)job->classes;
    const bool logits = ranks_logits(job);
    for (ptrdiff_t i = start; i < stop; i++) {
        const uint32_t index = pair_payload(list.order[i]), position = list.positions[index];
        const double rank = list.ranks[index];
        anchors[i] = position / class_count;
        classes[i] = position % class_count;
        scores[i] = (float)(logits ? sigmoid(rank, job->levels->scores.type) : rank);
        if (ranks)
            ranks[i] = rank;
    }
}
