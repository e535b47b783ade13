/* The route for weighted sums that read few of a box's cells, or other channels in each bin. It
 * takes every tap straight from the map, one vector of channels at a time, and adds in the order
 * that the two folds do. */
#ifndef RP_POINTS_H
#define RP_POINTS_H

#include "emit.h"

/* One row of bins. */
typedef struct {
    const rp_tap *rows, *columns;
    ptrdiff_t row_count, column_count, bins;
    const char *cells;           /* the box's first cell, in the first lane's channel */
    ptrdiff_t lanes[VEC_FLOATS]; /* from there to each lane's channel */
    ptrdiff_t row_bytes, pixel_bytes;
    ptrdiff_t bin_bytes; /* from one bin's channel to the next's: 0 unless position-sensitive */
    int zero;
    strided to; /* whole vectors are stored, in order, so they may overlap */
} sampling;

typedef enum {
    ADJACENT,    /* the lanes are neighbours, and a whole vector may be read at any tap */
    SCATTERED,   /* each lane is read on its own */
    COMPENSATED, /* the same, with Kahan's summation */
} sampler;

INLINE vec read_lanes(rp_type type, sampler how, const sampling *s, const char *p) {
    vec v;
    if (how == ADJACENT) {
        v = vec_widen(type, p);
    } else {
        float values[VEC_FLOATS];
        UNROLL for (int i = 0; i < VEC_FLOATS; i++) {
            const char *lane = p + s->lanes[i];
            values[i] = type == RP_F16 ? half_to_float(lane) : (float)read_value(type, lane);
        }
        v = vec_of(values);
    }
    return type_size(type) == 1 ? vec_sub(v, vec_splat((float)s->zero)) : v;
}

typedef struct {
    vec value, lost;
} sum;

INLINE sum add_tap(sampler how, bool first, sum total, vec v, float weight) {
    if (first)
        return (sum){vec_mul(v, vec_splat(weight)), vec_splat(0)};
    if (how != COMPENSATED)
        return (sum){vec_mul_add(total.value, v, vec_splat(weight)), total.lost};
    vec term = vec_mul_add(total.lost, v, vec_splat(weight)), next = vec_add(total.value, term);
    return (sum){next, vec_sub(term, vec_sub(next, total.value))};
}

INLINE vec sum_column(rp_type type, sampler how, const sampling *s, const rp_tap *rows,
                      ptrdiff_t row_count, const char *cells) {
    vec top = read_lanes(type, how, s, cells + rows[0].cell * s->row_bytes);
    sum total = add_tap(how, true, (sum){top, top}, top, rows[0].weight);
    for (ptrdiff_t t = 1; t < row_count; t++) {
        vec v = read_lanes(type, how, s, cells + rows[t].cell * s->row_bytes);
        total = add_tap(how, false, total, v, rows[t].weight);
    }
    return total.value;
}

/* `fixed` is the number of taps on both axes, or 0 if that is not known. */
INLINE void sum_bins(rp_type type, sampler how, int fixed, const sampling *job) {
    sampling s = *job;
    ptrdiff_t row_count = fixed ? fixed : s.row_count,
              column_count = fixed ? fixed : s.column_count;
    rp_tap held[2] = {s.rows[0], s.rows[row_count - 1]}; /* a copy that stores cannot alias */
    const rp_tap *rows = fixed ? held : s.rows;
    for (ptrdiff_t bin = 0; bin < s.bins; bin++, s.columns += column_count) {
        const char *cells = s.cells + bin * s.bin_bytes;
        sum total = {vec_splat(0), vec_splat(0)};
        for (ptrdiff_t t = 0; t < column_count; t++) {
            const char *column = cells + s.columns[t].cell * s.pixel_bytes;
            vec v = sum_column(type, how, &s, rows, row_count, column);
            total = add_tap(how, t == 0, total, v, s.columns[t].weight);
        }
        vec_store(element_at(s.to, bin, 0, 0), total.value);
    }
}

INLINE void sum_bins_of(rp_type type, sampler how, const sampling *s) {
    if (how == ADJACENT && s->row_count == 2 && s->column_count == 2)
        sum_bins(type, ADJACENT, 2, s);
    else if (how == ADJACENT)
        sum_bins(type, ADJACENT, 0, s);
    else if (how == SCATTERED)
        sum_bins(type, SCATTERED, 0, s);
    else
        sum_bins(type, COMPENSATED, 0, s);
}

NOINLINE void sum_row_of_bins(rp_type type, sampler how, const sampling *s) {
    WITH_CONSTANT_TYPE(type, sum_bins_of, how, s);
}

static void stage_points(const run *r, const rp_box *box, band rows, patch p) {
    const rp_tensor *x = &r->job->x;
    ptrdiff_t size = type_size(x->type), width = r->job->out.width;
    ptrdiff_t spread = r->job->op->position_sensitive ? r->job->out.height * width : 1;
    const char *first = channel_at(x, box->image, p.channel * spread);
    sampling s = {.columns = box->x.taps,
                  .row_count = box->y.length,
                  .column_count = box->x.length,
                  .bins = axis_bins(&box->x),
                  .row_bytes = x->width * pixel_bytes(x),
                  .pixel_bytes = pixel_bytes(x),
                  .bin_bytes = spread > 1 ? channel_at(x, 0, 1) - x->data : 0,
                  .zero = r->job->op->input_zero,
                  .to.pitch = p.channels * (ptrdiff_t)sizeof(float)};
    for (int i = 1; i < VEC_FLOATS && i < p.channels; i++)
        s.lanes[i] = channel_at(x, box->image, (p.channel + i) * spread) - first;
    bool adjacent = spread == 1 && s.lanes[p.channels - 1] == (p.channels - 1) * size;
    const char *corner = first + box->y.low * s.row_bytes + box->x.low * s.pixel_bytes;
    /* A vector that is read after this offset from the corner would pass the end of the map. */
    ptrdiff_t last_safe = x->data + x->count * image_bytes(x) - corner - VEC_FLOATS * size;

    band filled = filled_rows(box, rows);
    for (ptrdiff_t i = filled.start; i < filled.stop; i++) {
        s.rows = bin_taps(&box->y, i);
        s.cells = corner + (i * width + box->x.start) * s.bin_bytes;
        s.to.data = r->w.staged + ((i - rows.start) * width + box->x.start) * s.to.pitch;
        ptrdiff_t farthest =
            s.rows[s.row_count - 1].cell * s.row_bytes + (axis_cells(&box->x) - 1) * s.pixel_bytes;
        sampler how = adjacent && farthest <= last_safe ? ADJACENT : SCATTERED;
        sum_row_of_bins(x->type, has_long_sums(box) ? COMPENSATED : how, &s);
    }
}

static void pool_box_at_points(const run *r, const rp_box *box, ptrdiff_t channel) {
    const rp_tensor *out = &r->job->out;
    ptrdiff_t channels = least(VEC_FLOATS, r->window.channel_stop - channel);
    ptrdiff_t pitch = channels * (ptrdiff_t)sizeof(float), row_bytes = out->width * pitch;
    ptrdiff_t band_rows = most(least(r->w.staged_lines, FOLDED_LINES) * LINE / row_bytes, 1);
    for (ptrdiff_t start = 0; start < out->height; start += band_rows) {
        band rows = {start, least(start + band_rows, out->height)};
        patch p = band_patch(r, box, rows, channel, channels);
        stage_points(r, box, rows, p);
        fill_empty_bins(r, box, rows, (strided){r->w.staged, row_bytes}, pitch, pitch, 0);
        convert_staged(r, SUM_F32, ceil_div(p.cells * pitch, LINE));
        write_patch(out, p, (strided){r->w.staged, channels * type_size(out->type)});
    }
}

/* Planes are finished one after another, and so are boxes where a cell's channels share lines. */
static void pool_at_points(const run *r, ptrdiff_t start, ptrdiff_t stop) {
    ptrdiff_t end = r->window.channel_stop, at_once = most(r->job->x.block, VEC_FLOATS);
    at_once -= at_once % VEC_FLOATS;
    for (ptrdiff_t first = r->window.channel_start; first < end; first += at_once)
        for (ptrdiff_t position = start; position < stop; position++)
            for (ptrdiff_t c = first; c < least(first + at_once, end); c += VEC_FLOATS)
                pool_box_at_points(r, box_in_order(&r->w, position), c);
}

#endif
