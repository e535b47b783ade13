/* Soft NMS. Every box is in the index, and the best one lowers the scores of those that it finds
 * there. A heap picks the best. Scores only fall, so an entry is brought up to date only when it
 * comes to the top. */
#include "boxes/nms_boxes.h"

typedef struct {
    double score;
    uint32_t item;
    bool indexed;
} entry;

typedef struct {
    rp_nms_boxes boxes;
    double *scores; /* by item */
    entry *heap;
    double sigma, score_threshold;
    uint32_t best;
} soft_state;

INLINE bool precedes(entry a, entry b) {
    return a.score > b.score || (a.score == b.score && a.item < b.item);
}

static void sift_down(entry *heap, ptrdiff_t count, ptrdiff_t place) {
    const entry moving = heap[place];
    for (ptrdiff_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], moving))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moving;
}

INLINE double as_score(const rp_nms *job, double v) { return job->scores_f64 ? v : (float)v; }

static bool decay(void *context, uint32_t item) {
    soft_state *s = context;
    const rp_nms *job = &s->boxes.job;
    const double iou = iou_of_rows(job->boxes, job->boxes_f64, row_of(&s->boxes, s->best),
                                   row_of(&s->boxes, item));
    s->boxes.index.interrupt->work += PAIR_WORK;
    if (iou > job->iou_threshold) {
        const double weight = s->sigma > 0 ? exp(-(iou * iou) / s->sigma) : 1 - iou;
        s->scores[item] = as_score(job, s->scores[item] * as_score(job, weight));
        if (!(s->scores[item] > s->score_threshold))
            rp_index_remove(&s->boxes.index, item);
    }
    return false;
}

static void lay_out(soft_state *s, const rp_soft_nms *job, arena *memory) {
    rp_lay_out_nms(&s->boxes, &job->nms, memory);
    s->scores = arena_take(memory, job->nms.count, sizeof *s->scores);
    s->heap = arena_take(memory, job->nms.count, sizeof *s->heap);
}

size_t rp_soft_nms_scratch(const rp_soft_nms *job) {
    soft_state s;
    arena memory = arena_over(NULL);
    lay_out(&s, job, &memory);
    return arena_size(memory);
}

/* Puts the finite boxes in the heap and the index, and returns their number. */
static ptrdiff_t enter_items(soft_state *s) {
    rp_nms_boxes *boxes = &s->boxes;
    ptrdiff_t count = 0;
    for (uint32_t item = 0; item < (size_t)boxes->count; item++) {
        if (interrupted(boxes->index.interrupt, PAIR_WORK))
            return 0;
        const rp_box_kind kind = rp_measure_item(boxes, item);
        s->scores[item] = real_at(boxes->job.scores, boxes->job.scores_f64, row_of(boxes, item));
        if (kind != RP_NOT_FINITE)
            s->heap[count++] = (entry){s->scores[item], item, kind == RP_BOUNDED};
        if (kind == RP_BOUNDED)
            rp_index_add(&boxes->index, group_of_item(boxes, item), item);
    }
    for (ptrdiff_t place = count / 2 - 1; place >= 0; place--)
        sift_down(s->heap, count, place);
    return count;
}

ptrdiff_t rp_suppress_softly(const rp_soft_nms *job, rp_backend backend, void *scratch,
                             rp_interrupt *interrupt) {
    soft_state s = {.sigma = job->sigma};
    rp_nms_boxes *boxes = &s.boxes;
    arena memory = arena_over(scratch);
    lay_out(&s, job, &memory);
    s.score_threshold = as_score(&job->nms, job->nms.score_threshold);
    if (job->sigma > 0)
        boxes->job.iou_threshold = 0;
    rp_list_items(boxes, false, backend, interrupt);
    interrupt = boxes->index.interrupt;

    ptrdiff_t count = enter_items(&s), kept = 0;
    while (count > 0 && kept < job->nms.max_output && !interrupted(interrupt, 2 * PAIR_WORK)) {
        const entry top = s.heap[0];
        const double score = s.scores[top.item];
        const bool alive = score > s.score_threshold;
        if (alive && score < top.score) {
            s.heap[0].score = score;
            sift_down(s.heap, count, 0);
            continue;
        }
        s.heap[0] = s.heap[--count];
        sift_down(s.heap, count, 0);
        if (!alive)
            continue;
        job->nms.kept[kept] = row_of(boxes, top.item);
        job->kept_scores[kept++] = (float)score;
        if (!top.indexed)
            continue;
        rp_box_group *members = group_of_item(boxes, s.best = top.item);
        rp_index_remove(&boxes->index, top.item);
        boxes->loops->search(&boxes->index, members, boxes->index.bounds + top.item, decay, &s);
        if (wants_tree(members))
            rp_build_tree(&boxes->index, members, 0);
    }
    return interrupt->raised ? -1 : kept;
}
