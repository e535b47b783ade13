/* From float32 planes to float32 planes, transposing nothing.
 *
 * The first fold runs along a few vectors of the map's rows. For the second, a shuffle brings each
 * bin's tap into the bin's own lane, so that a vector holds neighbouring bins of the output. */
#include "reduce.h"

/* A vector's worth of a box's columns of bins. */
typedef struct {
    vec lanes[MOST_PANEL_TAPS], weights[MOST_PANEL_TAPS];
    ptrdiff_t cell, vectors; /* of a row of the map, which hold all its taps */
    ptrdiff_t quads[QUADS];  /* the bin that each four lanes start at */
} panel;

INLINE void plan_panel(const rp_job *job, const rp_axis *x, ptrdiff_t first, panel *s) {
    panel_extent extent = extent_of_panel(x, first, VEC_FLOATS);
    s->vectors = extent.vectors;
    s->cell = least(x->low + extent.cell, job->x.width - s->vectors * VEC_FLOATS);
    UNROLL for (int q = 0; q < QUADS; q++) s->quads[q] = quad_start(x, first + q * QUAD);
    for (ptrdiff_t t = 0; t < x->length; t++) {
        int32_t lanes[VEC_FLOATS];
        float weights[VEC_FLOATS];
        UNROLL for (int i = 0; i < VEC_FLOATS; i++) {
            const rp_tap *tap = bin_taps(x, s->quads[i / QUAD] + i % QUAD) + t;
            lanes[i] = tap->cell + (int32_t)(x->low - s->cell);
            weights[i] = tap->weight;
        }
        s->lanes[t] = vec_shuffle_of(lanes);
        s->weights[t] = vec_of(weights);
    }
}

/* A panel of a box on some planes. */
typedef struct {
    const rp_box *box;
    const panel *panel;
    const char *from; /* the first plane, at the box's first row and the panel's first cell */
    char *to;         /* its output, at the panel's first bin */
    ptrdiff_t planes, from_plane, from_row, to_plane, to_row;
} sweep;

/* Reads a row of the panel's cells and fetches those that the next sweep will read in its place. */
INLINE void read_panel(int vectors, const char **from, const sweep *p, vec *cells) {
    const ptrdiff_t ahead = p->planes * p->from_plane, bytes = vectors * (ptrdiff_t)sizeof(vec);
    prefetch_plane(*from + ahead);
    prefetch_plane(*from + (ahead + bytes - 1));
    for (int i = 0; i < vectors; i++)
        cells[i] = vec_load(*from + i * sizeof(vec));
    *from = stepped(*from, p->from_plane);
}

/* Unrolled even where `count` is no constant, so that each tap has registers of its own. */
#define EACH_TAP(t, first, count)                                                                  \
    UNROLL for (int t = first; t < MOST_PANEL_TAPS; t++) if (t >= (count)) break;                  \
    else

/* The planes are innermost, so that taps and weights stay in registers. */
INLINE void sweep_taps(reduction r, int vectors, int height, int width, bool unrolled,
                       const sweep *job) {
    const sweep p = *job;
    const panel held = *p.panel, *s = unrolled ? &held : p.panel;
    const ptrdiff_t to_last_quad = (s->quads[QUADS - 1] - s->quads[0]) * (ptrdiff_t)sizeof(float);
    const rp_tap *taps = p.box->y.taps;
    const char *from[MOST_PANEL_TAPS] = {0};
    float weights[MOST_PANEL_TAPS] = {0};
    for (ptrdiff_t row = 0, rows = p.box->y.stop; row < rows; row++, taps += height) {
        EACH_TAP (t, 0, height) {
            from[t] = p.from + taps[t].cell * p.from_row;
            weights[t] = taps[t].weight;
        }
        char *to = p.to + row * p.to_row;
        ptrdiff_t planes = p.planes;
        do {
            vec cells[MOST_PANEL_VECTORS], next[MOST_PANEL_VECTORS];
            read_panel(vectors, from, &p, next);
            for (int i = 0; i < vectors; i++)
                cells[i] = vec_begin(r, next[i], vec_splat(weights[0]));
            EACH_TAP (t, 1, height) {
                read_panel(vectors, from + t, &p, next);
                for (int i = 0; i < vectors; i++)
                    cells[i] = vec_combine(r, cells[i], next[i], vec_splat(weights[t]));
            }
            vec total =
                vec_begin(second_pass(r), vec_shuffle(vectors, cells, s->lanes[0]), s->weights[0]);
            EACH_TAP (t, 1, width)
                total =
                    vec_combine(r, total, vec_shuffle(vectors, cells, s->lanes[t]), s->weights[t]);
            UNROLL for (int q = 0; q < QUADS; q++)
                memcpy(to + q * to_last_quad, (float *)&total + q * QUAD, sizeof(float[QUAD]));
            to += p.to_plane;
        } while (--planes);
    }
}

/* Two to four taps a side are the usual numbers. Their unrolled loops win on the `few` workload. */
INLINE void sweep_as(reduction r, int vectors, const sweep *p) {
    const int rows = p->box->y.length, columns = p->box->x.length;
    if (least(rows, columns) < 2 || most(rows, columns) > 4)
        sweep_taps(r, vectors, rows, columns, false, p);
    else
        WITH_CONSTANT(
            height, rows, 2, 4,
            WITH_CONSTANT(width, columns, 2, 4, sweep_taps(r, vectors, height, width, true, p)));
}

NOINLINE void sweep_planes(reduction r, const sweep *p) {
    WITH_CONSTANT(vectors, p->panel->vectors, 1, MOST_PANEL_VECTORS,
                  r == SUM_F32 ? sweep_as(SUM_F32, vectors, p) : sweep_as(RAW_F32, vectors, p));
}

static void pool_planes(const rp_job *job, const rp_box *box, rp_range channels) {
    const rp_tensor *x = &job->x, *out = &job->out;
    const reduction r = takes_maximum(job->op) ? RAW_F32 : SUM_F32;
    const ptrdiff_t size = sizeof(float), together = share_a_set(x->plane_stride) ? 4 : 8;
    const char *from = x->data + box->image * x->image_stride + box->y.low * x->row_stride;
    char *to = out->data + box->row * out->image_stride;
    panel s;
    sweep p = {.box = box,
               .panel = &s,
               .from_plane = x->plane_stride,
               .from_row = x->row_stride,
               .to_plane = out->plane_stride,
               .to_row = out->row_stride};
    for (ptrdiff_t bin = 0; bin < out->width; bin += VEC_FLOATS) {
        plan_panel(job, &box->x, bin, &s);
        for (ptrdiff_t c = channels.start; c < channels.stop; c += together) {
            p.planes = least(together, channels.stop - c);
            p.from = from + c * p.from_plane + s.cell * size;
            p.to = to + c * p.to_plane + s.quads[0] * size;
            sweep_planes(r, &p);
        }
    }
}

void PER_BACKEND(rp_init_planes)(rp_loops *loops) { loops->pool_planes = pool_planes; }
