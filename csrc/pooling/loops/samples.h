/* Weighted sums whose taps are read one by one, a vector of channels at a time. The terms are added
 * in the order that the two folds would add them. */
#ifndef RP_SAMPLES_H
#define RP_SAMPLES_H

#include "pooling/bins.h"
#include "transpose.h"

/* Where a vector of channels is, in one image. */
typedef struct {
    rp_type type;
    int zero;
    const char *first, *end;     /* the first lane's first cell; the end of the whole buffer */
    ptrdiff_t lanes[VEC_FLOATS]; /* from the first lane to each */
    ptrdiff_t row_bytes, pixel_bytes;
    ptrdiff_t bin_bytes; /* from one bin's channel to the next's: 0 unless position-sensitive */
    bool adjacent;       /* the lanes are neighbours */
} source;

/* One row of bins. */
typedef struct {
    const rp_tap *rows, *columns;
    ptrdiff_t row_count, column_count, bins;
    const char *cells; /* the box's first cell, in the first bin's channel */
    strided to;        /* whole vectors are stored, in order, so they may overlap */
} sampling;

typedef enum {
    PLAIN,       /* as ADJACENT, with a zero point of 0 */
    ADJACENT,    /* a whole vector may be read at any tap */
    LONE,        /* only the first lane is read, and it is a float32 */
    SCATTERED,   /* each lane is read on its own */
    COMPENSATED, /* the same, with Kahan's summation */
} sampler;

INLINE vec read_lanes(rp_type type, sampler how, const source *from, const char *p) {
    vec v;
    if (how <= ADJACENT) {
        v = vec_widen(type, p);
    } else if (how == LONE) {
        v = vec_splat(READ_AS(float, p));
    } else {
        float values[VEC_FLOATS];
        UNROLL for (int i = 0; i < VEC_FLOATS; i++) {
            const char *lane = p + from->lanes[i];
            values[i] = type == RP_F16 ? half_to_float(lane) : (float)read_value(type, lane);
        }
        v = vec_of(values);
    }
    return type_size(type) == 1 && how > PLAIN ? vec_sub(v, vec_splat((float)from->zero)) : v;
}

typedef struct {
    vec value, lost;
} sum;

INLINE sum first_term(vec v, float weight) {
    return (sum){vec_mul(v, vec_splat(weight)), vec_splat(0)};
}

INLINE sum add_term(sampler how, sum total, vec v, float weight) {
    if (how != COMPENSATED)
        return (sum){vec_mul_add(total.value, v, vec_splat(weight)), total.lost};
    vec term = vec_mul_add(total.lost, v, vec_splat(weight)), next = vec_add(total.value, term);
    return (sum){next, vec_sub(term, vec_sub(next, total.value))};
}

INLINE vec sum_column(rp_type type, sampler how, const source *from, const rp_tap *rows,
                      ptrdiff_t count, const char *cells) {
    vec top = read_lanes(type, how, from, cells + rows[0].cell * from->row_bytes);
    sum total = first_term(top, rows[0].weight);
    for (ptrdiff_t t = 1; t < count; t++) {
        vec v = read_lanes(type, how, from, cells + rows[t].cell * from->row_bytes);
        total = add_term(how, total, v, rows[t].weight);
    }
    return total.value;
}

enum { MOST_HELD_ROWS = 4 };

/* `height` and `width` are the numbers of taps, or 0 where they are not constants. */
INLINE void sum_bins(rp_type type, sampler how, int height, int width, const source *map,
                     const sampling *job) {
    /* Copies, which the stores cannot alias. */
    const source from = *map;
    sampling s = *job;
    rp_tap held[MOST_HELD_ROWS];
    UNROLL for (int t = 0; t < height; t++) held[t] = s.rows[t];
    const rp_tap *rows = height ? held : s.rows;
    const ptrdiff_t row_count = height ? height : s.row_count;
    const ptrdiff_t column_count = width ? width : s.column_count;
    for (; s.bins > 0; s.bins--, s.columns += column_count) {
        const char *column = s.cells + s.columns[0].cell * from.pixel_bytes;
        vec first = sum_column(type, how, &from, rows, row_count, column);
        sum total = first_term(first, s.columns[0].weight);
        for (ptrdiff_t t = 1; t < column_count; t++) {
            column = s.cells + s.columns[t].cell * from.pixel_bytes;
            vec v = sum_column(type, how, &from, rows, row_count, column);
            total = add_term(how, total, v, s.columns[t].weight);
        }
        vec_store(s.to.data, total.value);
        s.to.data += s.to.pitch;
        if (how > PLAIN)
            s.cells += from.bin_bytes;
    }
}

INLINE void sum_bins_of(rp_type type, sampler how, const source *from, const sampling *s) {
    bool bilinear = s->row_count == 2 && s->column_count == 2;
    if (how == SCATTERED)
        sum_bins(type, SCATTERED, 0, 0, from, s);
    else if (how == COMPENSATED)
        sum_bins(type, COMPENSATED, 0, 0, from, s);
    else if (bilinear && type == RP_U8 && from->zero == 0) /* shrinking a camera frame */
        sum_bins(type, PLAIN, 2, 2, from, s);
    else if (bilinear)
        sum_bins(type, ADJACENT, 2, 2, from, s);
    else if (type == RP_F32 && s->row_count == 2)
        sum_bins(type, ADJACENT, 2, 0, from, s);
    else if (type == RP_F32 && s->row_count == 3)
        sum_bins(type, ADJACENT, 3, 0, from, s);
    else if (s->row_count == 4)
        sum_bins(type, ADJACENT, 4, 0, from, s);
    else
        sum_bins(type, ADJACENT, 0, 0, from, s);
}

NOINLINE void sum_row_of_bins(sampler how, const source *from, const sampling *s) {
    WITH_CONSTANT_TYPE(from->type, sum_bins_of, how, from, s);
}

INLINE void gather_cells_of(rp_type type, const source *map, const char *p, char *to,
                            ptrdiff_t cells) {
    const source from = *map;
    for (; cells > 0; cells--, p += from.pixel_bytes, to += sizeof(vec))
        vec_store(to, read_lanes(type, SCATTERED, &from, p));
}

/* Copies the cells from `p` on into a vector of floats each. */
NOINLINE void gather_cells(const source *from, const char *p, char *to, ptrdiff_t cells) {
    WITH_CONSTANT_TYPE(from->type, gather_cells_of, from, p, to, cells);
}

#endif
