/* Choosing the (anchor, class) pairs of a detector's scores that pass a threshold, and ranking
 * them. Scores are read where they lie, in any of float32, float64, float16, 8 and 16 bits. */
#ifndef RP_BOXES_SELECTION_H
#define RP_BOXES_SELECTION_H

#include "boxes/anchor_values.h"
#include "core/cpu.h"
#include "core/interrupt.h"

typedef struct rp_box_loops rp_box_loops; /* in loops.h */

/* A grid of cells with `slots` anchors in each. A plain table is one row with one slot a cell. */
typedef struct {
    ptrdiff_t rows, columns, slots;
    rp_anchor_values scores;
    rp_anchor_values objectness; /* one value an anchor, or null data; not with a softmax */
} rp_level;

/* Quantizing can leave a probability a little above 1. */
#define RP_LARGEST_PROBABILITY 1.1

typedef enum { RP_IDENTITY, RP_SIGMOID, RP_SOFTMAX } rp_activation;

/* Anchors are numbered by level, row, column and slot. Anchors times classes is below 2^32.
 *
 * A candidate's score exceeds its threshold, which NaN never does. An anchor's best class is that
 * of its largest raw value, the first of equals. Candidates go by falling score, then by anchor and
 * class. A zeroed field is the plain choice, except for `background` and `limit`.
 *
 * With objectness, neither factor of a score is expected to exceed RP_LARGEST_PROBABILITY. */
typedef struct {
    const rp_level *levels;
    ptrdiff_t level_count, classes; /* `classes` counts the background too */
    rp_activation activation;       /* a sigmoid applies to the objectness as well */
    ptrdiff_t background;           /* never a candidate, though part of a softmax; -1 for none */
    double threshold;               /* rounded to float32 unless the scores are float64 */
    const double *class_thresholds; /* if not null, one a class; `threshold` is the least */
    bool multi_label;               /* every class is a candidate, not only an anchor's best */
    bool geometric_mean;            /* sqrt(objectness * class), each clamped to [0, 1] first */
    bool rank_by_logit; /* order scores that round to one float32 near 1; no objectness */
    ptrdiff_t limit;    /* keep the best so many; PTRDIFF_MAX for all */
} rp_selection;

INLINE rp_anchor_place place_of_anchor(const rp_level *levels, uint32_t anchor) {
    const rp_level *level = levels;
    for (; anchor >= (uint32_t)(level->rows * level->columns * level->slots); level++)
        anchor -= (uint32_t)(level->rows * level->columns * level->slots);
    uint32_t slots = (uint32_t)level->slots, columns = (uint32_t)level->columns;
    return (rp_anchor_place){level - levels, (ptrdiff_t)(anchor / slots / columns),
                             (ptrdiff_t)(anchor / slots % columns), (ptrdiff_t)(anchor % slots)};
}

/* Reads only the job's `classes`. */
size_t rp_select_scratch(const rp_selection *job, ptrdiff_t capacity);

/* Returns how many candidates it left in the scratch, or -1 if interrupted. A count above
 * `capacity` means that they did not fit, and is the capacity to ask for. */
ptrdiff_t rp_select(const rp_selection *job, const rp_box_loops *loops, ptrdiff_t capacity,
                    void *scratch, rp_interrupt *interrupt);

/* Copies out places [start, stop) of the order, best first. `ranks`, which may be null, gets what
 * they were ordered by: with a sigmoid and `rank_by_logit`, their logits. */
void rp_read_candidates(const rp_selection *job, ptrdiff_t capacity, void *scratch, ptrdiff_t start,
                        ptrdiff_t stop, int64_t *anchors, int64_t *classes, float *scores,
                        double *ranks);

#endif
