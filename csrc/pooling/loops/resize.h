/* Bilinear samples of a camera frame, with every lane in use however few the channels.
 *
 * A row of the output is a run of elements, channel after channel and bin after bin. Unless the box
 * is shrunk more than fourfold, any four of them have their taps within 16 bytes of a row of the
 * frame. A table, made once for the box, picks those bytes into the lanes. */
#ifndef RP_RESIZE_H
#define RP_RESIZE_H

#include "prefetch.h"
#include "run.h"
#include "samples.h"

enum { QUAD_BYTES = 16 };

/* The left and right taps of one vector of elements. */
typedef struct {
    int32_t bytes[2][VEC_FLOATS]; /* less 256: a shuffle then zeroes the lane's other three */
    float weights[2][VEC_FLOATS];
    int32_t starts[QUAD]; /* of each quad's bytes; there is room for more, to keep the alignment */
} picks;

/* The table of a box, or an empty one if it cannot be resized this way. */
typedef struct {
    const picks *first, *end;
    const char *cells; /* the box's first cell */
} resizer;

/* Fills the lanes of a quad from the element (*bin, *channel) on. Past the end it repeats the last.
 */
INLINE bool plan_quad(const source *from, const rp_axis *x, ptrdiff_t channels, ptrdiff_t *bin,
                      ptrdiff_t *channel, picks *p, int quad) {
    int32_t bytes[2][QUAD], low = INT32_MAX, high = 0;
    UNROLL for (int i = 0; i < QUAD; i++) {
        const rp_tap *taps = x->taps + 2 * least(*bin, axis_bins(x) - 1);
        UNROLL for (int t = 0; t < 2; t++) {
            bytes[t][i] = (int32_t)(taps[t].cell * from->pixel_bytes + *channel);
            p->weights[t][QUAD * quad + i] = taps[t].weight;
        }
        low = (int32_t)least(low, bytes[0][i]);
        high = (int32_t)most(high, bytes[1][i]);
        if (++*channel == channels)
            *channel = 0, ++*bin;
    }
    p->starts[quad] = low;
    UNROLL for (int i = 0; i < 2 * QUAD; i++) p->bytes[i / QUAD][QUAD * quad + i % QUAD] =
        bytes[i / QUAD][i % QUAD] - low - 256;
    return high - low < QUAD_BYTES;
}

/* The table takes the tiles' memory. */
NOINLINE resizer plan_resize(const run *r, const source *from, const rp_box *box,
                             ptrdiff_t channels) {
    const resizer none = {0};
    if (!from->adjacent)
        return none;
    const char *cells = from->first + box->image * image_bytes(&r->job->x) +
                        box->y.low * from->row_bytes + box->x.low * from->pixel_bytes;
    ptrdiff_t reach = (axis_cells(&box->y) - 1) * from->row_bytes +
                      axis_cells(&box->x) * from->pixel_bytes + QUAD_BYTES;
    ptrdiff_t count = ceil_div(axis_bins(&box->x) * channels, VEC_FLOATS);
    if (reach > from->end - cells || count * (ptrdiff_t)sizeof(picks) > r->w.tile_lines * LINE)
        return none;
    picks *table = (picks *)r->w.tiles;
    for (ptrdiff_t n = 0, bin = 0, channel = 0; n < count; n++)
        for (int quad = 0; quad < QUADS; quad++)
            if (!plan_quad(from, &box->x, channels, &bin, &channel, table + n, quad))
                return none;
    return (resizer){table, table + count, cells};
}

/* Stages one row of bins, in whole vectors. The terms are added as sum_bins adds them. */
INLINE void resize_row(resizer z, ptrdiff_t row_bytes, const rp_tap *rows, const rp_tap *next_rows,
                       char *to, uintptr_t output_distance) {
    const char *top = z.cells + rows[0].cell * row_bytes;
    const char *bottom = z.cells + rows[1].cell * row_bytes;
    const char *next = z.cells + next_rows->cell * row_bytes, *after_next = next + row_bytes;
    const vec top_weight = vec_splat(rows[0].weight), bottom_weight = vec_splat(rows[1].weight);
    for (const picks *p = z.first; p < z.end; p++, to += sizeof(vec)) {
        vec upper = vec_load_quads(top, p->starts), lower = vec_load_quads(bottom, p->starts);
        __builtin_prefetch(next + p->starts[0]);
        __builtin_prefetch(after_next + p->starts[0]);
        fetch_output(to, output_distance);
        vec columns[2];
        UNROLL for (int t = 0; t < 2; t++) {
            vec bytes = vec_load((const char *)p->bytes[t]);
            columns[t] = vec_mul_add(vec_mul(vec_pick(upper, bytes), top_weight),
                                     vec_pick(lower, bytes), bottom_weight);
        }
        vec left = vec_mul(columns[0], vec_load((const char *)p->weights[0]));
        vec_store(to, vec_mul_add(left, columns[1], vec_load((const char *)p->weights[1])));
    }
}

NOINLINE void stage_resized(const run *r, const resizer *z, const rp_box *box, band rows,
                            ptrdiff_t pitch, uintptr_t output_distance) {
    const rp_tensor *x = &r->job->x;
    band filled = filled_rows(box, rows);
    for (ptrdiff_t i = filled.start; i < filled.stop; i++) {
        ptrdiff_t bin = (i - rows.start) * r->job->out.width + box->x.start;
        resize_row(*z, x->width * pixel_bytes(x), bin_taps(&box->y, i),
                   bin_taps(&box->y, least(i + 1, box->y.stop - 1)), r->w.staged + bin * pitch,
                   output_distance);
    }
}

#endif
