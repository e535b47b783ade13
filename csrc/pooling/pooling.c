/* The entry point of every pooling operator. */
#include <stdatomic.h>

#include "emit.h"

/* Arrays larger than this are not expected to be in the cache. */
enum { LARGE_BYTES = 4 << 20 };

static reduction reduction_on_tiles(const rp_job *job, const rp_loops *loops) {
    if (!takes_maximum(job->op))
        return SUM_F32;
    /* A place takes 32 bits, so narrower values would gain nothing beside it. */
    if (job->argmax.data || job->x.type == RP_F32)
        return RAW_F32;
    if (job->x.type == RP_F16)
        return loops->fold[RAW_F16] ? RAW_F16 : MAX_KEYS;
    return job->x.type == RP_U8 ? MAX_U8 : MAX_I8;
}

/* Sets every byte of a window to `value`. */
static void fill_window(const rp_loops *loops, const rp_tensor *t, rp_window window, int value) {
    char line[LINE];
    memset(line, value, LINE);
    EACH_PART (channels, window.channel_start, window.channel_stop, LINE_FLOATS) {
        const slice to = slice_of(t, channels);
        for (ptrdiff_t row = window.roi_start; row < window.roi_stop; row++)
            write_patch(loops, &to, (patch){row, 0, 0, t->height * t->width}, (strided){line, 0});
    }
}

/* A blocked output can end in channels that the map lacks. Fills those, and returns the others. */
static rp_range fill_padding(const rp_loops *loops, const rp_job *job, rp_window window) {
    const rp_range pooled = {window.channel_start,
                             clamp(job->x.channels, window.channel_start, window.channel_stop)};
    window.channel_start = pooled.stop;
    /* The levels of a pyramid share one output, and may run at once. */
    if (job->op->pyramid.level == job->op->pyramid.first_level)
        fill_window(loops, &job->out, window, 0);
    if (job->argmax.data)
        fill_window(loops, &job->argmax, window, -1);
    return pooled;
}

rp_status rp_pool(const rp_job *job, rp_window window, int sharers, void *scratch,
                  rp_interrupt *interrupt) {
    arena memory = arena_over(scratch);
    rp_run r = {.job = job,
                .interrupt = interrupt,
                .w = rp_lay_out_workspace(job, &memory),
                .cached_lines = cache_bytes(job->backend, sharers) / LINE,
                .large_output = job->out.count * job->out.image_stride > LARGE_BYTES};
    rp_init_loops(job->backend, &r.loops);
    r.channels = fill_padding(&r.loops, job, window);
    r.on_tiles = reduction_on_tiles(job, &r.loops);
    r.on_floats = takes_maximum(job->op) ? RAW_F32 : SUM_F32;
    r.line_channels = has_float_lanes(r.on_tiles) ? LINE_FLOATS : LINE / type_size(job->x.type);

    rp_status status = {.fault = RP_OK};
    rp_range rows = {window.roi_start, window.roi_stop};
    while (!status.fault && !interrupt->raised && range_size(rows) > 0 &&
           range_size(r.channels) > 0) {
        unsigned earlier = status.routes;
        status = rp_pool_batch(&r, &rows);
        status.routes |= earlier;
    }
    if (r.loops.write_block) /* whose stores are not ordered as others are */
        atomic_thread_fence(memory_order_seq_cst);
    return status;
}
