#include "workspace.h"

/* Together these keep the scratch under 8 MB for maps up to 4,096 cells a side. */
enum {
    BATCH_BOXES = 4096,
    BATCH_TAPS = 128 * 1024,
    REGION_SAMPLES = 32 * 1024,
    BATCH_TASKS = 32 * 1024,
    TILE_LINES = 72 * 1024,
};

/* a * b, or the limit if that is less. The product may not fit 32 bits. */
static ptrdiff_t at_most(ptrdiff_t limit, int64_t a, int64_t b) {
    return a * b < limit ? (ptrdiff_t)(a * b) : limit;
}

/* The most lines that a route could want to keep for each cell of the map. */
static ptrdiff_t lines_a_cell(const rp_job *job) {
    if (job->op->position_sensitive) /* a vector, at most half a line, for each bin of a row */
        return ceil_div(job->out.width, 2);
    ptrdiff_t tiles = least(ceil_div(most(job->x.block, job->out.block), LINE_FLOATS), MOST_TILES);
    return takes_maximum(job->op) ? tiles * TABLES : tiles;
}

rp_workspace rp_lay_out_workspace(const rp_job *job, arena *memory) {
    ptrdiff_t height = job->x.height, width = job->x.width, box_taps = most_box_taps(job);
    ptrdiff_t bins = job->out.height * job->out.width;
    /* The margins are for the rows route, which even on a map of one cell needs some lines. */
    ptrdiff_t rows = at_most(TILE_LINES, lines_a_cell(job), height) + 2 * NARROW_BLOCK;
    ptrdiff_t whole_map = at_most(TILE_LINES, rows, width + LINE_FLOATS);

    rp_workspace w;
    w.box_room = least(job->rois.rows, BATCH_BOXES);
    w.tap_room = at_most(BATCH_TAPS, w.box_room, box_taps) + box_taps;
    w.task_room = job->x.block > 1 ? least(w.box_room * job->out.height, BATCH_TASKS) : 0;
    /* Rows that are read in place are folded into the tiles' memory: see routes/strip.h. */
    w.tile_lines = most(whole_map, (job->x.block > 1 ? 4 : 1) * (width + 2));
    w.staged_lines = most(least(MOST_TILES * bins, STAGED_LINES),
                          most(MOST_TILES, NARROW_BLOCK) * job->out.width);

    w.boxes = arena_take(memory, w.box_room, sizeof(rp_box));
    w.order = arena_take(memory, w.box_room, sizeof(rp_pair));
    w.spare = arena_take(memory, w.box_room, sizeof(rp_pair));
    w.taps = arena_take(memory, w.tap_room, sizeof(rp_tap));
    w.draft.taps = arena_take(memory, box_taps, sizeof(rp_tap));
    w.draft.ends = arena_take(memory, most(job->out.height, job->out.width), sizeof(int32_t));
    w.grids = NULL;
    w.samples = NULL;
    w.sample_room = 0;
    if (!is_separable(job->op)) {
        w.sample_room = at_most(REGION_SAMPLES, bins * SHORT_BIN, w.box_room);
        w.grids = arena_take(memory, w.box_room, sizeof(rp_grid));
        w.samples = arena_take(memory, w.sample_room, sizeof(rp_sample));
    }
    w.spans = arena_take(memory, height, sizeof(rp_range));
    w.tasks = arena_take(memory, 2 * w.task_room, sizeof(rp_pair));
    w.folded = arena_take(memory, most(FOLDED_LINES, width), LINE);
    w.staged = arena_take(memory, w.staged_lines + 2, LINE);
    w.places = arena_take(memory, job->argmax.data ? w.staged_lines : 0, LINE);
    w.outgoing = arena_take(memory, w.staged_lines + 1, LINE);
    w.tiles = (char *)((uintptr_t)arena_take(memory, 1 + w.tile_lines, LINE) + LINE);
    return w;
}

size_t rp_pool_scratch(const rp_job *job) {
    arena memory = {0};
    rp_lay_out_workspace(job, &memory);
    return arena_size(memory);
}
