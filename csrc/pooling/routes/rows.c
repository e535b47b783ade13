/* The route for channels that cannot fill a vector, and for boxes too large to be worth repacking.
 *
 * The first fold runs along the rows of the map itself, whatever channels they interleave. Up to
 * 16 rows of bins are then transposed into the lanes, so the second fold has full vectors too. It
 * wins on the few-channel shapes of the `sweep` suite. */
#include "pooling/emit.h"
#include "strip.h"

/* The lines that one row of a box is folded into. */
INLINE ptrdiff_t row_lines(const rp_tensor *x, const rp_box *box) {
    return ceil_div(axis_cells(&box->x) * x->block, LINE_FLOATS);
}

/* Stages a band of one channel block: line j * block + c holds column j of channel c. */
static void stage_rows(const rp_run *r, const rp_box *box, rp_range band, ptrdiff_t channel) {
    const rp_tensor *x = &r->job->x;
    const rp_range filled = filled_rows(box, band);
    if (range_size(filled) <= 0)
        return;
    const ptrdiff_t steps = row_lines(x, box), block = x->block;
    const strided folded = {r->w.tiles, steps * LINE};
    char *transposed = folded.data + LINE_FLOATS * folded.pitch;
    rp_fold down = {.taps = bin_taps(&box->y, filled.start),
                    .length = box->y.length,
                    .bins = range_size(filled),
                    .steps = steps,
                    .from = box_corner(x, box, channel),
                    .from_cell = x->row_stride,
                    .from_step = LINE_FLOATS * type_size(x->type),
                    .to = element_at(folded, filled.start - band.start, 0, 0),
                    .to_bin = folded.pitch,
                    .to_step = LINE};
    rp_fold_map(r, r->on_floats, &down, axis_cells(&box->y) - 1);
    /* Rounding up to whole blocks brings along lanes and lines that nothing uses. */
    const ptrdiff_t side = r->loops.block_side[sizeof(float)];
    const ptrdiff_t lanes = (filled.stop - band.start + side - 1) & -side;
    const ptrdiff_t lines = (axis_cells(&box->x) * block + side - 1) & -side;
    read_planes(&r->loops, sizeof(float), folded, transposed, lanes, lines, 0);
    r->loops.fold[second_pass(r->on_floats)](
        &(rp_fold){.taps = box->x.taps,
                   .length = box->x.length,
                   .bins = axis_bins(&box->x),
                   .steps = block,
                   .from = transposed,
                   .from_cell = block * LINE,
                   .from_step = LINE,
                   .to = r->w.staged + box->x.start * block * LINE,
                   .to_bin = block * LINE,
                   .to_step = LINE});
}

static void emit_rows(const rp_run *r, const rp_box *box, rp_range rows, ptrdiff_t channel) {
    const rp_tensor *out = &r->job->out;
    ptrdiff_t block = r->job->x.block, size = type_size(out->type), count = rows.stop - rows.start;
    for (ptrdiff_t c = 0; c < block && box->has_empty_bins; c++)
        rp_fill_empty_bins(r, box, rows, (strided){r->w.staged + c * LINE, sizeof(float)},
                           block * LINE, sizeof(float), 0);
    ptrdiff_t line = convert_staged(r, r->on_floats, out->width * block);

    ptrdiff_t first = most(channel, r->channels.start);
    ptrdiff_t stop = least(channel + block, r->channels.stop);
    /* An output in the map's own blocks takes all the channels in one transpose. */
    ptrdiff_t together = out->block == block && stop - first == block ? block : 1;
    for (ptrdiff_t c = first; c < stop; c += together) {
        slice to = slice_of(out, (rp_range){c, c + together});
        patch p = band_patch(r, box, rows);
        strided lines = {r->w.staged + (c - channel) * line, together == 1 ? line * block : line};
        bool direct = out->block == together;
        strided planes = {direct ? patch_start(&to, p) : r->w.outgoing,
                          out->width * together * size};
        write_planes(&r->loops, size, planes, lines, count, out->width * together);
        if (!direct)
            write_patch(&r->loops, &to, p, (strided){r->w.outgoing, size});
    }
}

/* Leftovers in the unused lanes could be subnormal, which some CPUs multiply slowly. */
static void clear_lanes(const rp_run *r, ptrdiff_t count) {
    ptrdiff_t widest = 0;
    for (ptrdiff_t position = 0; position < count; position++)
        widest = most(widest, row_lines(&r->job->x, box_in_order(&r->w, position)));
    memset(r->w.tiles, 0, (size_t)(2 * LINE_FLOATS * widest) * LINE);
}

static void run(const rp_run *r, ptrdiff_t count) {
    const rp_job *job = r->job;
    if (r->on_floats == SUM_F32)
        clear_lanes(r, count);
    ptrdiff_t channel = r->channels.start - lane_in_block(&job->x, r->channels.start);
    for (; channel < r->channels.stop; channel += job->x.block)
        for (ptrdiff_t position = 0; position < count; position++)
            EACH_PART (rows, 0, job->out.height, LINE_FLOATS) {
                stage_rows(r, box_in_order(&r->w, position), rows, channel);
                emit_rows(r, box_in_order(&r->w, position), rows, channel);
            }
}

static bool suits(const rp_run *r) {
    const rp_tensor *x = &r->job->x;
    return is_plain(r->job) && x->block <= NARROW_BLOCK &&
           x->cell_stride == x->block * type_size(x->type);
}

static bool takes(const rp_run *r, const rp_box *box) {
    return has_taps(box) && 2 * LINE_FLOATS * row_lines(&r->job->x, box) <= r->w.tile_lines;
}

/* Instructions for each of these, on one block of channels. */
enum {
    BAND = 300,
    ROW_TAP = 4,
    FLOAT_LINE = 8,
    NARROW_LINE = 18,
    TRANSPOSED_LINE = 18,
    COLUMN_TAP = 7
};
#define TRANSPOSED_BIN 1.5f

static float cost(const rp_run *r, const rp_box *box) {
    const rp_tensor *x = &r->job->x;
    const float lines = (float)row_lines(x, box), rows = (float)axis_bins(&box->y);
    const float bands = (float)ceil_div(axis_bins(&box->y), LINE_FLOATS);
    const float outputs = (float)(axis_bins(&box->x) * x->block);
    float down = rows * (float)box->y.length *
                 (ROW_TAP + lines * (x->type == RP_F32 ? FLOAT_LINE : NARROW_LINE));
    float transpose = (rows + QUAD * bands) * (lines * TRANSPOSED_LINE + outputs * TRANSPOSED_BIN);
    float across = bands * (BAND + outputs * (float)box->x.length * COLUMN_TAP);
    return visits(r, x->block) * (down + transpose + across);
}

const rp_route rp_rows_route = {"rows", suits, takes, cost, run};
