/* Box geometry: which cells each bin reads, and with what weight.
 *
 * For a separable operator, a box is two axes. On an axis all bins have the same number of
 * taps, which gives the loops one trip count a box. Short bins repeat their last cell: a maximum
 * does not mind, and a sum gives the repeat no weight. */
#ifndef RP_BINS_H
#define RP_BINS_H

#include "rois.h"

typedef struct {
    int32_t cell; /* counted from the axis's `low`, until a region turns rows into its slots */
    union {
        float weight;  /* for a sum */
        int32_t place; /* for a maximum: the cell's index in the map, plus 1; 0 in an empty bin */
    };
} rp_tap;

typedef struct {
    rp_tap *taps;        /* (stop - start, length) */
    int32_t start, stop; /* the bins that have taps; those outside are empty */
    int32_t length;      /* taps a bin */
    int32_t low, high;   /* the cells that the taps lie in */
} rp_axis;

typedef struct {
    rp_axis y, x;
    ptrdiff_t row, image;
    bool has_empty_bins;
    bool overhangs; /* some of its samples may be off the map */
    bool elsewhere; /* it belongs to another level of the pyramid, and has no axes */
} rp_box;

/* Some boxes, cells or rows of bins: [start, stop). */
typedef struct {
    ptrdiff_t start, stop;
} rp_range;

INLINE ptrdiff_t range_size(rp_range range) { return range.stop - range.start; }

/* A loop over [from, to) in ranges of `size`, of which the last may be shorter. */
#define EACH_PART(part, from, to, size)                                                            \
    for (rp_range part = {from, 0}; part.stop = least(part.start + (size), to), part.start < (to); \
         part.start = part.stop)

/* The taps of one axis before they are padded, each bin's straight after the last one's. */
typedef struct {
    rp_tap *taps;
    int32_t *ends; /* one a bin */
} rp_draft;

/* Bins overlap by at most two cells, and only those that meet the map have taps. */
INLINE ptrdiff_t most_taps(ptrdiff_t size, ptrdiff_t bins) { return 4 * (size + 2) + 6 * bins; }

INLINE ptrdiff_t axis_cells(const rp_axis *axis) { return axis->high - axis->low; }
INLINE ptrdiff_t axis_bins(const rp_axis *axis) { return axis->stop - axis->start; }
INLINE ptrdiff_t axis_taps(const rp_axis *axis) { return axis_bins(axis) * axis->length; }
INLINE const rp_tap *bin_taps(const rp_axis *axis, ptrdiff_t bin) {
    return axis->taps + (bin - axis->start) * axis->length;
}
/* The taps of a bin that are not padding. */
INLINE ptrdiff_t distinct_taps(const rp_tap *taps, ptrdiff_t length) {
    while (length > 1 && taps[length - 1].cell == taps[length - 2].cell)
        length--;
    return length;
}
INLINE float total_weight(const rp_tap *taps, ptrdiff_t length) {
    float total = taps[0].weight;
    for (ptrdiff_t t = 1; t < length; t++)
        total += taps[t].weight;
    return total;
}
INLINE bool bin_is_empty(const rp_axis *axis, ptrdiff_t bin) {
    return bin < axis->start || bin >= axis->stop || bin_taps(axis, bin)->place == 0;
}

INLINE int32_t round_up(float positive) {
    int32_t whole = (int32_t)positive;
    return whole + ((float)whole < positive);
}

/* The evenly spaced samples of a bin along one axis: its start, its length and their number. */
typedef struct {
    float origin, step;
    int32_t count;
} rp_bin_samples;

/* RoIAlign's side of a box, and the first of its bins. */
INLINE float side_length(const rp_operator *op, float length) {
    return op->aligned || length > 1 ? length : 1;
}
INLINE rp_bin_samples first_bin(const rp_operator *op, float origin, float length, ptrdiff_t bins) {
    const float step = side_length(op, length) / (float)bins;
    const int32_t count = op->sampling_ratio > 0 ? op->sampling_ratio
                          : step > 0             ? round_up(step)
                                                 : 0;
    return (rp_bin_samples){origin, step, count};
}

/* A sample lies `fraction` of the way from a cell to the next. */
typedef struct {
    int32_t cell;
    float fraction;
} sample_position;

INLINE sample_position locate(float at, int32_t size) {
    at = at > 0 ? at : 0;
    int32_t cell = (int32_t)least((int32_t)at, size - 1);
    return (sample_position){cell, cell < size - 1 ? at - (float)cell : 0};
}

/* Reads, checks and plans one row of the boxes, with the taps of y and then x at `taps`. If either
 * axis misses the map, neither has bins. It fails rather than exceed most_taps on an axis. */
rp_status rp_plan_box(const rp_job *job, ptrdiff_t row, rp_draft draft, rp_tap *taps, rp_box *box);

#endif
