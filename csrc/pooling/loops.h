/* The inner loops of pooling. Each family of them is a file in loops/, compiled for each backend,
 * that fills its entries of rp_loops. The routes are compiled once, and call through that table. */
#ifndef RP_POOLING_LOOPS_H
#define RP_POOLING_LOOPS_H

#include "core/elements.h"
#include "grid.h"

/* What a line holds and how lines combine. A RAW maximum is of floats as the map has them: it skips
 * NaN, and starts from the lowest result. A MAX is of such maxima, or of integers. */
typedef enum {
    SUM_F32,
    RAW_F32,
    MAX_F32,
    RAW_F16, /* these two need Armv8.2 */
    MAX_F16,
    MAX_KEYS, /* float16 elsewhere, as keys: see simd.h */
    MAX_U8,
    MAX_I8,
    REDUCTIONS,
    NO_LANES, /* of bins that are in the output's type already */
} reduction;

/* What combines the results of `r`. */
INLINE reduction second_pass(reduction r) { return r == RAW_F32 || r == RAW_F16 ? r + 1 : r; }
INLINE bool has_float_lanes(reduction r) { return r <= MAX_F32; }

/* Rows of a matrix, `pitch` bytes apart. */
typedef struct {
    char *data;
    ptrdiff_t pitch;
} strided;

INLINE char *element_at(strided m, ptrdiff_t row, ptrdiff_t column, ptrdiff_t size) {
    return m.data + row * m.pitch + column * size;
}

/* Reducing lines along one axis of a box. For each of `bins` and each of `steps`, at least 1:
 *     to[bin * to_bin + step * to_step] = reduce over t < length of
 *     from[taps[bin * length + t].cell * from_cell + step * from_step] */
typedef struct {
    const rp_tap *taps;
    ptrdiff_t length, bins, steps;
    const char *from;
    ptrdiff_t from_cell, from_step;
    char *to;
    ptrdiff_t to_bin, to_step;
    bool resume; /* `to` holds the result of earlier taps; length is then 1 */
} rp_fold;

/* The transpose of a fold that sums. For each bin, step and tap whose cell is among `cells`:
 *     to[(cell - cells.start) * to_cell + step * to_step] +=
 *     weight * from[bin * from_bin + step * from_step] */
typedef struct {
    const rp_tap *taps;
    ptrdiff_t length, bins, steps;
    rp_range cells;
    const char *from;
    ptrdiff_t from_bin, from_step;
    char *to;
    ptrdiff_t to_cell, to_step;
} rp_spread;

/* The most taps that a fold takes in one pass. */
enum { MOST_FOLDED = 6 };

/* Some rows of a box's bins, each made in one pass over its rectangle of cells in a tile. */
typedef struct {
    const rp_tap *rows;
    ptrdiff_t row_length, row_count;
    const rp_axis *x;
    const char *cells; /* slot 0, at the box's first column */
    ptrdiff_t row_bytes;
    char *to;
    ptrdiff_t to_bin, to_row;
    /* For look_up: a bin is a line from each of some tiles, side by side. */
    ptrdiff_t tiles, tile_bytes;
    /* For scan: where argmax goes, and whether the bins hold the result of the map's rows above. */
    char *places;
    int32_t map_width;
    bool resume;
} rp_band;

/* Up to 8 channels of a map, which need not be adjacent, and one row of a box's bins on them. */
enum { MOST_LANES = 8 };

typedef struct {
    rp_type type;
    int zero;
    const char *first, *end;     /* the first lane's first cell; the end of the whole buffer */
    ptrdiff_t lanes[MOST_LANES]; /* from the first lane to each */
    ptrdiff_t row_bytes, cell_bytes;
    ptrdiff_t bin_bytes; /* from one bin's channel to the next's: 0 unless position-sensitive */
    bool adjacent;       /* the lanes are neighbours */
} rp_lanes;

typedef struct {
    const rp_tap *rows, *columns;
    ptrdiff_t row_count, column_count, bins;
    const char *cells; /* the box's first cell, in the first bin's channel */
    strided to;        /* whole vectors are stored, in order, so they may overlap */
} rp_points;

/* The first fold of 8-bit sums: to[step * to_step] = the sum over t < count of
 * weights[t] * rows[t][step * from_step], for a line of bytes a step, in 16-bit lanes. Unsigned
 * sums are halved, so that they fit an int16. */
enum { BYTE_TAPS = 4 };

typedef struct {
    const char *rows[BYTE_TAPS];
    int weights[BYTE_TAPS], count;
    int factor;  /* if not 0, the sum is multiplied by factor / 2^15 */
    bool resume; /* and then added to what `to` holds */
    ptrdiff_t steps, from_step;
    char *to;
    ptrdiff_t to_gap; /* to_step, less a line */
} rp_byte_rows;

/* The second: to = factor * (the fold's sum) + offset * (the sum of its weights) + zero. */
typedef struct {
    rp_type type;    /* of the result */
    ptrdiff_t width; /* channels a step: 32, 16, or as many as a vector has 16-bit lanes */
    ptrdiff_t last;  /* if not 0, one more step follows that is only this many channels on */
    bool biased;     /* otherwise the last two terms cancel */
    float factor, offset, zero;
} rp_byte_scaling;

typedef struct {
    void (*down)(rp_type type, const rp_byte_rows *rows);
    void (*across)(const rp_fold *f, const rp_byte_scaling *scaling);
} rp_byte_loops;

typedef struct slice slice;
typedef struct rp_loops rp_loops;

struct rp_loops {
    ptrdiff_t vector_floats;
    ptrdiff_t block_side[5]; /* the fewest cells that vectors can transpose, by element size */

    /* fold.c. fold_map reads 16 elements of a narrow `type` a step, less `zero`, into float lanes.
     */
    void (*fold[REDUCTIONS])(const rp_fold *f);
    void (*fold_map)(const rp_fold *f, reduction r, rp_type type, int zero);
    void (*sum_to_halves)(const rp_fold *f); /* of at most MOST_FOLDED taps */
    /* tables.c: by the reduction of the map's cells. A float16 result is no longer a key. */
    void (*build_tables[REDUCTIONS])(char *slot, const char *above, ptrdiff_t table_bytes,
                                     ptrdiff_t cells);
    void (*look_up[REDUCTIONS])(const rp_band *band);
    /* samples.c: a line for each of `bins`, from `length` samples of the lines at `cells`. */
    void (*reduce_samples)(rp_reduce reduce, const char *cells, const rp_sample *samples,
                           ptrdiff_t length, ptrdiff_t bins, char *to);
    /* spread.c */
    void (*spread)(const rp_spread *s);
    /* argmax.c */
    void (*scan)(const rp_band *band);
    /* bytes.c. `half_bytes` has the same loops in float16 lanes, where those are faster. */
    rp_byte_loops bytes, half_bytes;

    /* convert.c, in place. Each line starts with elements of `type`, or ends up so. Narrowed floats
     * close up: leave_lanes returns the bytes that a line has become. 8-bit results go through
     * `table` unless it is null. */
    void (*enter_lanes)(rp_type type, reduction r, int zero, char *lines, ptrdiff_t count);
    ptrdiff_t (*leave_lanes)(rp_type type, reduction r, int zero, const uint8_t *table, char *lines,
                             ptrdiff_t count);

    /* move.c. The cells `lookahead` bytes on will be wanted soon. copy_rows takes up to a line a
     * row. */
    void (*to_lines)(ptrdiff_t size, strided planes, char *lines, ptrdiff_t channels,
                     ptrdiff_t cells);
    void (*to_planes)(ptrdiff_t size, strided planes, strided lines, ptrdiff_t channels,
                      ptrdiff_t cells);
    /* The same for a whole line of floats, and at least a block's side of cells. */
    void (*floats_to_lines)(strided planes, char *lines, ptrdiff_t cells, ptrdiff_t lookahead);
    void (*floats_to_planes)(strided planes, char *lines, ptrdiff_t cells);
    void (*copy_rows)(strided to, strided from, ptrdiff_t bytes, ptrdiff_t rows,
                      ptrdiff_t lookahead);
    /* Null, or a faster way to write a slice's whole planes to an output that is too large for the
     * cache. `room` is aligned, and a line longer than they are. */
    void (*write_block)(const rp_loops *loops, const slice *s, char *to, ptrdiff_t cells,
                        strided lines, char *room);

    /* points.c. With `whole`, a whole vector may be read at any tap. */
    void (*sum_points)(const rp_lanes *from, const rp_points *row, bool whole);
    void (*gather)(const rp_lanes *from, const char *cell, char *vectors, ptrdiff_t cells);
    /* points.c and planes.c: some channels of a box, on float32 planes. */
    void (*pool_singly)(const rp_job *job, const rp_box *box, rp_range channels);
    void (*pool_planes)(const rp_job *job, const rp_box *box, rp_range channels);
};

void rp_init_loops(rp_backend backend, rp_loops *loops);

/* The planes loop cuts a box's columns of bins into panels, each as wide as a vector. */
enum { MOST_PANEL_VECTORS = 4, MOST_PANEL_TAPS = 8 };

/* A row's last four bins overlap the four before them. */
INLINE ptrdiff_t quad_start(const rp_axis *x, ptrdiff_t bin) { return least(bin, x->stop - QUAD); }

/* The cells that a panel reads, from the box's first on. */
typedef struct {
    ptrdiff_t cell, vectors;
} panel_extent;

INLINE panel_extent extent_of_panel(const rp_axis *x, ptrdiff_t first, ptrdiff_t bins) {
    ptrdiff_t low = PTRDIFF_MAX, high = 0;
    for (ptrdiff_t bin = quad_start(x, first); bin < least(first + bins, x->stop); bin++) {
        low = least(low, bin_taps(x, bin)[0].cell);
        high = most(high, bin_taps(x, bin)[x->length - 1].cell + 1);
    }
    return (panel_extent){low, ceil_div(high - low, bins)};
}

/* Whether planes share a set of the L1 cache, which may have room for only 4 of them. Taking fewer
 * at a time then wins on the `plane_` shapes of the `sweep` suite. */
INLINE bool share_a_set(ptrdiff_t plane_stride) { return plane_stride % PAGE == 0; }

#endif
