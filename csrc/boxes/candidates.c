#include "boxes/candidates.h"

/* Far more than float32 rounding can move a probability (relatively) or a logit. */
#define SLACK 1e-3

static float raw_score(const rp_selection *job, ptrdiff_t anchor, ptrdiff_t class_index) {
    return (float)read_value(job->scores.type, matrix_at(&job->scores, anchor, class_index));
}

static float dequantize(const rp_selection *job, float raw) {
    return (raw - (float)job->zero) * job->scale;
}

static float peak_of(const rp_selection *job, ptrdiff_t anchor) {
    float peak = -INFINITY;
    for (ptrdiff_t c = 0; c < job->scores.columns; c++) {
        float raw = raw_score(job, anchor, c);
        peak = raw > peak ? raw : peak;
    }
    return peak;
}

/* A class's probability is at most the sigmoid of its lead over the background, and at most the
 * exponential of its lead over the peak. This is the lead that the threshold takes. */
static double least_logit(const rp_selection *job) {
    double p = fmin(job->threshold, 1) * (1 - SLACK);
    if (p < FLT_MIN)
        return -INFINITY;
    bool over_peak = job->activation == RP_SOFTMAX && job->background < 0;
    return log(over_peak ? p : p / (1 - p)) - SLACK;
}

rp_select_memory rp_lay_out_select(const rp_selection *job, ptrdiff_t capacity, arena *memory) {
    ptrdiff_t anchors = job->activation == RP_SOFTMAX ? job->scores.rows : 0;
    rp_select_memory m;
    m.candidates = arena_take(memory, capacity, sizeof(rp_pair));
    m.spare = arena_take(memory, capacity, sizeof(rp_pair));
    m.floors = arena_take(memory, anchors, sizeof(float));
    m.peaks = arena_take(memory, anchors, sizeof(float));
    m.totals = arena_take(memory, anchors, sizeof(float));
    return m;
}

size_t rp_select_scratch(const rp_selection *job, ptrdiff_t capacity) {
    arena memory = {0};
    rp_lay_out_select(job, capacity, &memory);
    return arena_size(memory);
}

rp_sieve rp_start_sieve(const rp_selection *job, ptrdiff_t capacity, void *scratch) {
    arena memory = arena_over(scratch);
    rp_sieve s = {.job = job, .m = rp_lay_out_select(job, capacity, &memory), .capacity = capacity};
    double lead = (job->activation == RP_IDENTITY ? job->threshold : least_logit(job)) / job->scale;
    if (type_size(job->scores.type) == 1)
        lead -= 0.5; /* for the rounding in dequantize */
    s.floor = (float)(lead + job->zero);
    if (job->activation == RP_SOFTMAX) {
        for (ptrdiff_t a = 0; a < job->scores.rows; a++) {
            float rival =
                job->background < 0 ? peak_of(job, a) : raw_score(job, a, job->background);
            s.m.floors[a] = rival + (float)lead;
        }
        memset(s.m.totals, 0, (size_t)job->scores.rows * sizeof(float));
    }
    return s;
}

static float softmax(const rp_sieve *s, ptrdiff_t anchor, float logit) {
    const rp_selection *job = s->job;
    if (s->m.totals[anchor] == 0) {
        float peak = s->m.peaks[anchor] = dequantize(job, peak_of(job, anchor));
        double total = 0;
        for (ptrdiff_t c = 0; c < job->scores.columns; c++)
            total += expf(dequantize(job, raw_score(job, anchor, c)) - peak);
        s->m.totals[anchor] = (float)total;
    }
    return expf(logit - s->m.peaks[anchor]) / s->m.totals[anchor];
}

void rp_judge_score(rp_sieve *s, ptrdiff_t anchor, ptrdiff_t class_index) {
    const rp_selection *job = s->job;
    float score = dequantize(job, raw_score(job, anchor, class_index));
    if (job->activation == RP_SIGMOID)
        score = 1 / (1 + expf(-score));
    else if (job->activation == RP_SOFTMAX)
        score = softmax(s, anchor, score);
    if (score > job->threshold && s->count++ < s->capacity) {
        uint32_t position = (uint32_t)(anchor * job->scores.columns + class_index);
        s->m.candidates[s->count - 1] = pair_of(position, falling_key(score));
    }
}

ptrdiff_t rp_rank_candidates(const rp_sieve *s) {
    if (s->count > s->capacity)
        return s->count;
    rp_pair *pairs = s->m.candidates;
    uint32_t classes = (uint32_t)s->job->scores.columns;
    /* By position first, so that ties in the score go to the lower anchor and class. */
    rp_sort(pairs, s->m.spare, s->count);
    ptrdiff_t count = 0;
    for (ptrdiff_t i = 0; i < s->count; i++) {
        rp_pair by_score = pair_of(pair_payload(pairs[i]), pair_key(pairs[i]));
        if (s->job->multi_label || count == 0 ||
            pair_payload(pairs[count - 1]) / classes != pair_payload(by_score) / classes)
            pairs[count++] = by_score;
        else if (by_score < pairs[count - 1])
            pairs[count - 1] = by_score;
    }
    rp_sort(pairs, s->m.spare, count);
    return count;
}

void rp_read_candidates(const rp_selection *job, void *scratch, ptrdiff_t count, int64_t *anchors,
                        int64_t *classes, float *scores) {
    arena memory = arena_over(scratch);
    const rp_pair *pairs = rp_lay_out_select(job, count, &memory).candidates;
    for (ptrdiff_t i = 0; i < count; i++) {
        anchors[i] = pair_payload(pairs[i]) / (uint32_t)job->scores.columns;
        classes[i] = pair_payload(pairs[i]) % (uint32_t)job->scores.columns;
        scores[i] = key_score(pair_key(pairs[i]));
    }
}
