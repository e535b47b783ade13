/* Bins whose taps are read one by one. The terms of a sum are added in the order that the two folds
 * would add them. */
#include "pooling/route.h"
#include "simd.h"

typedef enum {
    ADJACENT,  /* a whole vector may be read at any tap */
    SCATTERED, /* each lane is read on its own */
    LONE,      /* only the first lane is read, and it is a float32 */
} reader;

INLINE vec read_lanes(rp_type type, reader how, const rp_lanes *from, const char *p) {
    if (how != SCATTERED)
        return how == LONE ? vec_splat(READ_AS(float, p)) : vec_widen(type, p, from->zero);
    float values[VEC_FLOATS];
    UNROLL for (int i = 0; i < VEC_FLOATS; i++) {
        const char *lane = p + from->lanes[i];
        values[i] = type == RP_F16 ? half_to_float(lane) : (float)read_value(type, lane);
    }
    const vec v = vec_of(values);
    return type_size(type) == 1 ? vec_sub(v, vec_splat((float)from->zero)) : v;
}

INLINE vec sum_column(rp_type type, reader how, const rp_lanes *from, const rp_tap *rows,
                      ptrdiff_t count, const char *cells) {
    vec top = read_lanes(type, how, from, cells + rows[0].cell * from->row_bytes);
    vec total = vec_mul(top, vec_splat(rows[0].weight));
    for (ptrdiff_t t = 1; t < count; t++) {
        vec v = read_lanes(type, how, from, cells + rows[t].cell * from->row_bytes);
        total = vec_mul_add(total, v, vec_splat(rows[t].weight));
    }
    return total;
}

enum { MOST_HELD_ROWS = 4 };

/* `height` and `width` are the numbers of taps, or 0 where they are not constants. */
INLINE void sum_bins(rp_type type, reader how, int height, int width, int zero, const rp_lanes *map,
                     const rp_points *job) {
    /* Copies, which the stores cannot alias. */
    rp_lanes from = *map;
    rp_points s = *job;
    from.zero = zero;
    rp_tap held[MOST_HELD_ROWS];
    UNROLL for (int t = 0; t < height; t++) held[t] = s.rows[t];
    const rp_tap *rows = height ? held : s.rows;
    const ptrdiff_t row_count = height ? height : s.row_count;
    const ptrdiff_t column_count = width ? width : s.column_count;
    const rp_tap *const end = s.columns + s.bins * column_count;
    do {
        const char *column = stepped(s.cells, s.columns[0].cell * from.cell_bytes);
        vec first = sum_column(type, how, &from, rows, row_count, column);
        vec total = vec_mul(first, vec_splat(s.columns[0].weight));
        for (ptrdiff_t t = 1; t < column_count; t++) {
            column = stepped(s.cells, s.columns[t].cell * from.cell_bytes);
            vec v = sum_column(type, how, &from, rows, row_count, column);
            total = vec_mul_add(total, v, vec_splat(s.columns[t].weight));
        }
        vec_store(s.to.data, total);
        s.to.data = stepped(s.to.data, s.to.pitch);
        s.cells += from.bin_bytes;
    } while ((s.columns += column_count) < end);
}

/* The copies for 2 to 4 rows win on the `ps_roi_align` suite, and that for 2x2 taps on `crops`. */
INLINE void sum_points_of(rp_type type, const rp_lanes *from, const rp_points *s, bool whole) {
    if (!whole)
        sum_bins(type, SCATTERED, 0, 0, from->zero, from, s);
    else if (s->row_count == 2 && s->column_count == 2)
        WITH_ZERO(zero, type, from->zero, sum_bins(type, ADJACENT, 2, 2, zero, from, s));
    else if (type == RP_F32 && s->row_count == 2)
        sum_bins(type, ADJACENT, 2, 0, from->zero, from, s);
    else if (type == RP_F32 && s->row_count == 3)
        sum_bins(type, ADJACENT, 3, 0, from->zero, from, s);
    else if (s->row_count == 4)
        sum_bins(type, ADJACENT, 4, 0, from->zero, from, s);
    else
        sum_bins(type, ADJACENT, 0, 0, from->zero, from, s);
}

static void sum_points(const rp_lanes *from, const rp_points *s, bool whole) {
    WITH_CONSTANT_TYPE(from->type, sum_points_of, from, s, whole);
}

INLINE void gather_cells_of(rp_type type, const rp_lanes *map, const char *p, char *to,
                            ptrdiff_t cells) {
    const rp_lanes from = *map;
    for (; cells > 0; cells--, p += from.cell_bytes, to += sizeof(vec))
        vec_store(to, read_lanes(type, SCATTERED, &from, p));
}

/* Copies the cells from `p` on into a vector of floats each. */
static void gather_cells(const rp_lanes *from, const char *p, char *to, ptrdiff_t cells) {
    WITH_CONSTANT_TYPE(from->type, gather_cells_of, from, p, to, cells);
}

INLINE float first_lane(vec v) { return READ_AS(float, &v); }

/* The cells of a bin are a rectangle. Its last vectors overlap those before them. */
INLINE float bin_maximum(const rp_lanes *from, const rp_points *bin) {
    const rp_tap *y = bin->rows, *x = bin->columns;
    const ptrdiff_t size = sizeof(float), pitch = from->row_bytes;
    const ptrdiff_t bytes = (x[bin->column_count - 1].cell - x->cell + 1) * size;
    const char *row = bin->cells + y->cell * pitch + x->cell * size;
    const char *last = bin->cells + y[bin->row_count - 1].cell * pitch + x->cell * size;
    vec peak = vec_splat(-FLT_MAX);
    if (bytes < (ptrdiff_t)sizeof(vec)) {
        for (; row <= last; row += pitch)
            for (ptrdiff_t i = 0; i < bytes; i += size)
                peak = vec_max(peak, vec_splat(READ_AS(float, row + i)));
        return first_lane(peak);
    }
    for (; row <= last; row += pitch) {
        for (ptrdiff_t i = 0; i < bytes - (ptrdiff_t)sizeof(vec); i += sizeof(vec))
            peak = vec_max(peak, vec_load(row + i));
        peak = vec_max(peak, vec_load(row + bytes - sizeof(vec)));
    }
    float lanes[VEC_FLOATS], best = -FLT_MAX;
    vec_store((char *)lanes, peak);
    UNROLL for (int i = 0; i < VEC_FLOATS; i++) best = lanes[i] > best ? lanes[i] : best;
    return best;
}

static void pool_singly(const rp_job *job, const rp_box *box, rp_range channels) {
    const rp_tensor *x = &job->x, *out = &job->out;
    const rp_lanes from = {.row_bytes = x->row_stride, .cell_bytes = sizeof(float)};
    vec sum;
    rp_points bin = {.row_count = box->y.length,
                     .column_count = box->x.length,
                     .bins = 1,
                     .to.data = (char *)&sum};
    for (ptrdiff_t c = channels.start; c < channels.stop; c++) {
        char *to = channel_at(out, box->row, c);
        bin.cells = box_corner(x, box, c);
        for (ptrdiff_t i = 0; i < out->height; i++)
            for (ptrdiff_t j = 0; j < out->width; j++, to += out->cell_stride) {
                bin.rows = bin_taps(&box->y, i);
                bin.columns = bin_taps(&box->x, j);
                if (!takes_maximum(job->op))
                    sum_bins(RP_F32, LONE, 0, 0, 0, &from, &bin);
                *(float *)to = takes_maximum(job->op) ? bin_maximum(&from, &bin) : first_lane(sum);
            }
    }
}

void PER_BACKEND(rp_init_points)(rp_loops *loops) {
    loops->sum_points = sum_points;
    loops->gather = gather_cells;
    loops->pool_singly = pool_singly;
}
