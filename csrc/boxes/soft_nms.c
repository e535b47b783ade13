/* Soft NMS. Every box is in the index, and the best one lowers the scores of those that it finds
 * there. A tournament picks the best. Scores only fall, so an entry in it is brought up to date
 * only when it wins. */
#include "boxes/loops.h"

/* Scores are positive, so their bits have their order. A box that is out has a score of 0. */
typedef struct {
    uint64_t score_bits, item;
} entry;

typedef struct {
    rp_nms_boxes boxes;
    double *scores;    /* by item */
    entry *tournament; /* node i is the better of 2i and 2i + 1; the items are its second half */
    rp_pair *found;    /* the end of the items that a search has listed in the index's pairs */
    double sigma, score_threshold;
} soft_state;

static void lay_out(soft_state *s, const rp_soft_nms *job, arena *memory) {
    rp_lay_out_nms(&s->boxes, &job->nms, memory);
    s->scores = arena_take(memory, job->nms.count, sizeof *s->scores);
    s->tournament = arena_take(memory, 2 * job->nms.count, sizeof *s->tournament);
}

size_t rp_soft_nms_scratch(const rp_soft_nms *job) {
    if (too_large(&job->nms))
        return PTRDIFF_MAX;
    soft_state s;
    arena memory = arena_over(NULL);
    lay_out(&s, job, &memory);
    return arena_size(memory);
}

INLINE entry entry_of(const soft_state *s, uint32_t item) {
    return (entry){READ_AS(uint64_t, s->scores + item), item};
}

/* Ties go to the lower item. It selects by a mask, since no branch could be predicted. */
INLINE entry better(entry a, entry b) {
    const uint64_t second = -(uint64_t)(b.score_bits + (b.item < a.item) > a.score_bits);
    return (entry){a.score_bits ^ ((a.score_bits ^ b.score_bits) & second),
                   a.item ^ ((a.item ^ b.item) & second)};
}

static void replay(const soft_state *s, uint32_t item) {
    entry winner = entry_of(s, item), *nodes = s->tournament;
    for (size_t node = (size_t)s->boxes.count + item; node > 1; node /= 2) {
        nodes[node] = winner;
        winner = better(winner, nodes[node ^ 1]);
    }
    nodes[1] = winner;
}

/* Puts the boxes in the index and the tournament. Returns false if it was interrupted. */
static bool enter_items(soft_state *s) {
    rp_nms_boxes *boxes = &s->boxes;
    for (uint32_t item = 0; item < (size_t)boxes->count; item++) {
        if (interrupted(boxes->index.interrupt, PAIR_WORK))
            return false;
        const double score = real_at(boxes->job.scores, boxes->job.scores_f64, row_of(boxes, item));
        boxes->kinds[item] = (uint8_t)rp_measure_item(boxes, item);
        s->scores[item] = boxes->kinds[item] != RP_NOT_FINITE && score > 0 ? score : 0;
        s->tournament[boxes->count + item] = entry_of(s, item);
        if (boxes->kinds[item] == RP_BOUNDED)
            rp_index_add(&boxes->index, group_of_item(boxes, item), item);
    }
    for (ptrdiff_t node = boxes->count - 1; node > 0; node--)
        s->tournament[node] = better(s->tournament[2 * node], s->tournament[2 * node + 1]);
    return true;
}

static bool list_item(void *context, uint32_t item) {
    *((soft_state *)context)->found++ = item;
    return false;
}

/* Rounds as the scores' type does. */
INLINE double decayed(const soft_state *s, double score, double iou) {
    if (s->boxes.job.scores_f64)
        return score * (s->sigma > 0 ? exp(-(iou * iou) / s->sigma) : 1 - iou);
    const float r = (float)iou;
    return (float)score * (s->sigma > 0 ? expf(-(r * r) / (float)s->sigma) : (float)(1 - iou));
}

static void decay_around(soft_state *s, uint32_t best) {
    rp_nms_boxes *boxes = &s->boxes;
    const rp_nms *job = &boxes->job;
    rp_box_group *members = group_of_item(boxes, best);
    rp_index_remove(&boxes->index, best);
    s->found = boxes->index.pairs;
    boxes->loops->search(&boxes->index, members, boxes->index.bounds + best, list_item, s);
    for (const rp_pair *next = boxes->index.pairs; next < s->found; next++) {
        const uint32_t item = pair_payload(*next);
        const double iou =
            iou_of_rows(job->boxes, job->boxes_f64, row_of(boxes, best), row_of(boxes, item));
        if (!(iou > job->iou_threshold))
            continue;
        s->scores[item] = decayed(s, s->scores[item], iou);
        if (!(s->scores[item] > s->score_threshold)) {
            s->scores[item] = 0;
            rp_index_remove(&boxes->index, item);
        }
    }
    boxes->index.interrupt->work += (int64_t)(s->found - boxes->index.pairs) * PAIR_WORK;
    if (wants_tree(members, job->eager_trees))
        rp_build_tree(&boxes->index, members, 0);
}

ptrdiff_t rp_suppress_softly(const rp_soft_nms *job, const rp_box_loops *loops, void *scratch,
                             rp_interrupt *interrupt) {
    const double threshold = job->nms.score_threshold;
    soft_state s = {.sigma = job->sigma,
                    .score_threshold = job->nms.scores_f64 ? threshold : (float)threshold};
    arena memory = arena_over(scratch);
    lay_out(&s, job, &memory);
    if (job->sigma > 0)
        s.boxes.job.iou_threshold = 0;
    if (!rp_list_items(&s.boxes, false, loops, interrupt) || !enter_items(&s))
        return -1;

    ptrdiff_t kept = 0;
    while (s.boxes.count && s.tournament[1].score_bits && kept < job->nms.max_output &&
           !interrupted(interrupt, PAIR_WORK)) {
        const uint32_t item = (uint32_t)s.tournament[1].item;
        if (s.tournament[1].score_bits == entry_of(&s, item).score_bits) {
            job->nms.kept[kept] = row_of(&s.boxes, item);
            job->kept_scores[kept++] = (float)s.scores[item];
            s.scores[item] = 0;
            if (s.boxes.kinds[item] == RP_BOUNDED)
                decay_around(&s, item);
        }
        replay(&s, item);
    }
    return interrupt->raised ? -1 : kept;
}
