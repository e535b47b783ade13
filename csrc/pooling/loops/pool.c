/* The entry point of every pooling operator: plan a batch of boxes, then run each route. */
#include "gradient.h"
#include "planes.h"
#include "points.h"
#include "rows.h"
#include "singles.h"
#include "tiles.h"

/* Arrays larger than this are not expected to be in the cache. */
enum { LARGE_BYTES = 4 << 20 };

/* Prefetches go at least this many bytes ahead, to the same columns of a later row. */
enum { LOOKAHEAD = 384 };

static reduction reduction_on_tiles(const rp_job *job) {
    if (!takes_maximum(job->op))
        return SUM_F32;
    /* A place takes 32 bits, so narrower values would gain nothing beside it. */
    if (job->argmax.data || job->x.type == RP_F32)
        return RAW_F32;
    return job->x.type == RP_F16 ? MAX_I16 : job->x.type == RP_U8 ? MAX_U8 : MAX_I8;
}

/* Sets every byte of a window to `value`. */
static void fill_window(const rp_tensor *t, rp_window window, int value) {
    char line[LINE];
    memset(line, value, LINE);
    for (ptrdiff_t c = window.channel_start; c < window.channel_stop; c += LINE_FLOATS) {
        slice to = slice_of(t, c, least(LINE_FLOATS, window.channel_stop - c));
        for (ptrdiff_t row = window.roi_start; row < window.roi_stop; row++)
            write_patch(&to, (patch){row, 0, t->height * t->width}, (strided){line, 0});
    }
}

/* A blocked output can end in channels that the map lacks. Fills those, and returns the others. */
static rp_window fill_padding(const rp_job *job, rp_window window) {
    if (window.channel_stop > job->x.channels) {
        rp_window padding = window;
        padding.channel_start = window.channel_stop = most(window.channel_start, job->x.channels);
        /* The levels of a pyramid share one output, and may run at once. */
        if (job->op->pyramid.level == job->op->pyramid.first_level)
            fill_window(&job->out, padding, 0);
        if (job->argmax.data)
            fill_window(&job->argmax, padding, -1);
    }
    return window;
}

static rp_status pool(const rp_job *job, rp_window window, int sharers, void *scratch) {
    window = fill_padding(job, window);
    arena memory = arena_over(scratch);
    const rp_workspace w = rp_lay_out_workspace(job, &memory);
    if (has_few_values(job, window))
        return pool_singly(job, window, &w);

    reduction lanes = reduction_on_tiles(job);
    ptrdiff_t size = type_size(job->x.type), row_bytes = job->x.width * pixel_bytes(&job->x);
    ptrdiff_t tile_channels = has_float_lanes(lanes) ? LINE_FLOATS : LINE / size;
    bool large = job->out.count * image_bytes(&job->out) > LARGE_BYTES;
    /* The loops can fetch one line of one array for each line that they stage. */
    bool fetching = (!large || streams_slowly()) && job->out.block == 1 && !job->argmax.data &&
                    tile_channels * type_size(job->out.type) == LINE;
    run r = {.job = job,
             .window = window,
             .w = w,
             .machine = {.channels = window.channel_stop - window.channel_start,
                         .tile_channels = tile_channels,
                         .vector_floats = VEC_FLOATS,
                         .cached_lines = cache_bytes(sharers) / LINE,
                         .shortest_span = job->x.block == 1 ? block_side(size) : 1,
                         .shuffle_cost = SHUFFLE_COST,
                         .large_output = large},
             .on_tiles = lanes,
             .on_floats = lanes == SUM_F32 ? SUM_F32 : RAW_F32,
             .lookahead = ceil_div(LOOKAHEAD, row_bytes) * row_bytes,
             .fetching_map =
                 FETCHES_IN_BURSTS && job->x.block == 1 && image_bytes(&job->x) > LARGE_BYTES,
             .fetching = fetching,
             .streaming = large && !fetching};

    rp_status status = {.fault = RP_OK};
    rp_batch batch = {.next_row = window.roi_start};
    while (batch.next_row < window.roi_stop && r.machine.channels > 0) {
        status = rp_plan_batch(job, &r.machine, &r.w, batch.next_row, window.roi_stop, &batch);
        if (status.fault)
            break;
        pool_on_tiles(&r, batch.starts[ROUTE_ROWS]);
        const ptrdiff_t *starts = batch.starts;
        if (starts[ROUTE_ROWS] < starts[ROUTE_POINTS])
            pool_along_rows(&r, starts[ROUTE_ROWS], starts[ROUTE_POINTS]);
        pool_at_points(&r, starts[ROUTE_POINTS], starts[ROUTE_PLANES]);
        pool_on_planes(&r, starts[ROUTE_PLANES], starts[ROUTES]);
    }
    if (r.streaming)
        end_streaming();
    return status;
}

const rp_pooling_table PER_BACKEND(rp_pooling) = {.pool = pool, .gradient = gradient};
