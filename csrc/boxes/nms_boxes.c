#include "boxes/nms_boxes.h"

/* Bounds that are rounded from float64 stop here, where no product overflows or vanishes. */
#define LARGEST_BOUND 1e18
#define SMALLEST_MARGIN 1e-18

#define QUARTER_TURN 1.5707963267948966

enum { FRAME_SAMPLES = 15, ANGLE_COLUMN = 4 };

INLINE ptrdiff_t group_count(const rp_nms *job) {
    return job->groups ? most(job->group_count, 1) : 1;
}

void rp_lay_out_nms(rp_nms_boxes *boxes, const rp_nms *job, arena *memory) {
    boxes->job = *job;
    boxes->rows = arena_take(memory, job->count, sizeof *boxes->rows);
    boxes->next = arena_take(memory, job->groups ? job->count : 0, sizeof *boxes->next);
    boxes->kinds = arena_take(memory, job->count, sizeof *boxes->kinds);
    boxes->shapes = arena_take(memory, job->rule == RP_IOU ? 0 : job->count, sizeof *boxes->shapes);
    boxes->groups = arena_take(memory, group_count(job), sizeof *boxes->groups);
    boxes->index = rp_lay_out_index(memory, job->count);
}

/* Lists the rows that pass the score threshold, keyed by their scores as float32. */
INLINE ptrdiff_t passing_rows(const rp_nms job, bool f64, rp_pair *rows, rp_interrupt *interrupt) {
    const double threshold = f64 ? job.score_threshold : (float)job.score_threshold;
    ptrdiff_t count = 0;
    EACH_UNTIL_INTERRUPTED(row, job.count, interrupt) {
        const double score = real_at(job.scores, f64, row);
        rows[count] = pair_of(falling_key((float)score), (uint32_t)row);
        count += !isnan(score) & !(score <= threshold);
    }
    return count;
}

static void sort_rows(const rp_nms_boxes *boxes) {
    rp_pair *rows = boxes->rows, *spare = boxes->index.pairs;
    rp_interrupt *interrupt = boxes->index.interrupt;
    if (!boxes->job.scores_f64) {
        rp_sort_scores(rows, spare, boxes->count, interrupt);
        return;
    }
    const double *scores = boxes->job.scores;
    for (int shift = 0; shift < 64; shift += 32) {
        EACH_UNTIL_INTERRUPTED(i, boxes->count, interrupt) {
            const uint32_t row = pair_payload(rows[i]);
            rows[i] = pair_of((uint32_t)(wide_falling_key(scores[row]) >> shift), row);
        }
        rp_sort_scores(rows, spare, boxes->count, interrupt);
    }
}

/* Links the items of each group, and gives the group slots for them all. */
static void form_groups(const rp_nms_boxes *boxes) {
    const int64_t *labels = boxes->job.groups;
    if (!labels) {
        *boxes->groups = (rp_box_group){.capacity = (uint32_t)boxes->count};
        return;
    }
    const ptrdiff_t count = group_count(&boxes->job), last = boxes->count - 1;
    rp_box_group *groups = memset(boxes->groups, 0, (size_t)count * sizeof *groups);
    rp_pair *rows = boxes->rows;
    uint32_t *next = boxes->next;
    EACH_UNTIL_INTERRUPTED(i, boxes->count, boxes->index.interrupt) {
        const ptrdiff_t item = last - i;
        const uint32_t row = pair_payload(rows[item]);
        const uint64_t label = (uint64_t)labels[row];
        const uint32_t g = label < (uint64_t)count ? (uint32_t)label : 0;
        rows[item] = pair_of(g, row);
        next[item] = groups[g].start; /* until the loop below, its first item so far */
        groups[g].start = (uint32_t)item;
        groups[g].capacity++;
    }
    uint32_t start = 0;
    for (ptrdiff_t g = 0; g < count; start += groups[g++].capacity)
        groups[g].start = start;
}

/* The median of one column of a few boxes. Padding is no guide to where the others are. */
static double typical_value(const rp_nms_boxes *boxes, int column) {
    const rp_nms *job = &boxes->job;
    const bool rotated = job->rule != RP_IOU;
    double sorted[FRAME_SAMPLES] = {0};
    int count = 0;
    for (ptrdiff_t item = 0; item < boxes->count && count < FRAME_SAMPLES; item++) {
        const ptrdiff_t first = row_of(boxes, (uint32_t)item) * (rotated ? 5 : 4);
        const double left = rotated ? 0 : real_at(job->boxes, job->boxes_f64, first);
        double value = real_at(job->boxes, job->boxes_f64, first + column);
        if (!isfinite(value) || !(real_at(job->boxes, job->boxes_f64, first + 2) > left))
            continue;
        if (column == ANGLE_COLUMN)
            value = remainder(value, QUARTER_TURN);
        int place = count++;
        for (; place > 0 && sorted[place - 1] > value; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = value;
        item += boxes->count / (2 * FRAME_SAMPLES);
    }
    return sorted[count / 2];
}

/* Any frame gives the same result, but a good one gives tight bounds: near the boxes, so that
 * float32 can tell float64 ones apart, and turned as they are, for rows of long slanted ones. */
static rp_rotated frame_for(const rp_nms_boxes *boxes) {
    rp_rotated frame = {.cos = 1};
    if (boxes->job.rule != RP_IOU) {
        const double angle = typical_value(boxes, ANGLE_COLUMN);
        frame.cos = cos(angle), frame.sin = sin(angle);
    }
    if (boxes->job.rule != RP_IOU || boxes->job.boxes_f64)
        frame.x = typical_value(boxes, 0), frame.y = typical_value(boxes, 1);
    return frame;
}

bool rp_list_items(rp_nms_boxes *boxes, bool sorted, const rp_box_loops *loops,
                   rp_interrupt *interrupt) {
    const rp_nms *job = &boxes->job;
    rp_pair *rows = boxes->rows;
    boxes->index.interrupt = interrupt;
    boxes->loops = loops;
    if (job->scores) {
        boxes->count = job->scores_f64 ? passing_rows(*job, true, rows, interrupt)
                                       : passing_rows(*job, false, rows, interrupt);
        if (sorted)
            sort_rows(boxes);
    } else {
        boxes->count = job->count;
        EACH_UNTIL_INTERRUPTED(row, job->count, interrupt) { rows[row] = (uint32_t)row; }
    }
    form_groups(boxes);
    rp_clear_index(&boxes->index, boxes->count);
    if (interrupt->raised)
        return false;
    boxes->frame = frame_for(boxes);
    const double threshold = job->iou_threshold < 1 ? job->iou_threshold : 1;
    boxes->distance_limit = job->rule == RP_PROBIOU ? rp_distance_limit(threshold) : 0;
    /* The slack covers the rounding of the search and of the exact test. */
    boxes->quota_per_area = (float)(0.999 * threshold / (1 + threshold));
    return true;
}

/* Rounds corners that are in the frame outwards. Those out of range are clamped, which
 * keeps every overlap but not its size, so such a box brings no quota. */
static rp_box_kind enclose(rp_nms_boxes *boxes, uint32_t item, const double *corners, double area) {
    rp_bounds *bounds = boxes->index.bounds + item;
    for (int i = 0; i < 4; i++) {
        double v = corners[i];
        if (!(fabs(v) < LARGEST_BOUND))
            area = 0, v = (isnan(v) ? i < 2 : v < 0) ? -LARGEST_BOUND : LARGEST_BOUND;
        const double margin = fabs(v) * 0x1p-22 + SMALLEST_MARGIN;
        bounds->corners[i] = (float)(i < 2 ? v - margin : v + margin);
    }
    bounds->quota = quota_of(boxes, (float)area);
    return RP_BOUNDED;
}

static rp_box_kind measure_rotated(rp_nms_boxes *boxes, uint32_t item) {
    rp_rotated box;
    if (!rp_read_rotated(boxes->job.boxes, boxes->job.boxes_f64, row_of(boxes, item), &box))
        return RP_NOT_FINITE;
    const rp_rotated seen = seen_from(&boxes->frame, &box);
    double reach_x, reach_y, area = 0;
    if (boxes->job.rule == RP_PROBIOU) {
        boxes->shapes[item].gaussian = rp_gaussian_of(&box);
        const rp_gaussian g = rp_gaussian_of(&seen);
        const double deviations = rp_gaussian_reach(&g, boxes->distance_limit);
        reach_x = deviations * sqrt(g.xx), reach_y = deviations * sqrt(g.yy);
    } else if (has_area(&box)) {
        boxes->shapes[item].polygon = box;
        reach_x = half_extent_x(&seen), reach_y = half_extent_y(&seen);
        area = 4 * box.half_width * box.half_height;
    } else {
        return RP_NO_AREA;
    }
    /* Turning lets the rounding of either axis into the other. */
    const double x = seen.x, y = seen.y, slack = 1e-14 * (fabs(x) + fabs(y) + reach_x + reach_y);
    reach_x += slack, reach_y += slack;
    return enclose(boxes, item, (double[]){x - reach_x, y - reach_y, x + reach_x, y + reach_y},
                   area);
}

static rp_box_kind measure_f64(rp_nms_boxes *boxes, uint32_t item) {
    double c[4];
    memcpy(c, (const double *)boxes->job.boxes + 4 * row_of(boxes, item), sizeof c);
    if (!(isfinite(c[0]) && isfinite(c[1]) && isfinite(c[2]) && isfinite(c[3])))
        return RP_NOT_FINITE;
    if (!(c[0] < c[2] && c[1] < c[3]))
        return RP_NO_AREA;
    const double area = (c[2] - c[0]) * (c[3] - c[1]);
    for (int i = 0; i < 4; i++)
        c[i] -= i % 2 ? boxes->frame.y : boxes->frame.x;
    return enclose(boxes, item, c, area);
}

rp_box_kind rp_measure_item(rp_nms_boxes *boxes, uint32_t item) {
    if (is_plain(&boxes->job))
        return measure_plain(boxes, item, boxes->index.bounds + item);
    return boxes->job.rule == RP_IOU ? measure_f64(boxes, item) : measure_rotated(boxes, item);
}
