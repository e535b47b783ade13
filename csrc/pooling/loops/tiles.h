/* The main route: repack a line's worth of channels of a region into a tile, pool every box of the
 * region on it with vectors across the channels, and write each result out. */
#ifndef RP_TILES_H
#define RP_TILES_H

#include "pass.h"

/* Where channels are adjacent in memory, several tiles a pass make longer runs of reads and writes.
 * Scattered single lines are streamed at as little as a third of the rate of four, which is worth
 * missing L2. Tables of maxima are read so often that they may overflow it only twofold. */
static ptrdiff_t tiles_a_pass(const run *r, const rp_region *region) {
    ptrdiff_t full = r->machine.tile_channels, room = r->w.tile_lines;
    ptrdiff_t tile_lines = region->slots * region->slot_lines;
    if (r->job->x.block <= full && r->job->out.block <= full)
        return 1;
    if (!r->streaming || r->job->out.block <= full)
        room = least(room, r->machine.cached_lines / 2);
    else if (has_maxima(region))
        room = least(room, 2 * most(r->machine.cached_lines, tile_lines));
    return clamp(room / tile_lines, 1, MOST_TILES);
}

/* The channels by which a streamed, channels-last output starts past a boundary of `run_bytes`. */
static ptrdiff_t misalignment(const run *r, ptrdiff_t run_bytes) {
    const rp_tensor *out = &r->job->out;
    ptrdiff_t size = type_size(out->type), full = r->machine.tile_channels;
    if (!r->streaming || pixel_bytes(out) % LINE || out->block <= 2 * full || full * size != LINE)
        return 0;
    return (ptrdiff_t)((uintptr_t)channel_at(out, 0, r->window.channel_start) % (size_t)run_bytes) /
           size;
}

/* How many of a cell's last channels share a line of the output with the next cell's first. */
static ptrdiff_t seam_channels(const run *r) {
    const rp_tensor *out = &r->job->out;
    bool whole_cells = r->machine.channels == out->channels && out->block == out->channels;
    return whole_cells && !r->job->argmax.data ? misalignment(r, LINE) : 0;
}

static void pool_on_tiles(const run *r, ptrdiff_t boxes) {
    const rp_job *job = r->job;
    const ptrdiff_t full = r->machine.tile_channels, seam = seam_channels(r);
    const ptrdiff_t start = r->window.channel_start, stop = r->window.channel_stop - seam;
    rp_region_walk walk = rp_order_regions(job, &r->machine, &r->w, boxes);
    pass p;
    if (seam)
        p.last_channels = slice_of(&job->x, stop, seam);
    while (rp_next_region(job, &r->machine, &r->w, &walk, &p.region)) {
        ptrdiff_t lines = p.region.slots * p.region.slot_lines, tiles = tiles_a_pass(r, &p.region);
        /* Tiles are cut where the output's lines are, so the first may begin before the window. */
        for (ptrdiff_t next = start - misalignment(r, tiles * LINE); next < stop;) {
            p.count = 0;
            for (ptrdiff_t t = 0; t < tiles; t++, next += full) {
                ptrdiff_t channel = most(next, start),
                          channels = least(next + full, stop) - channel;
                if (channels <= 0)
                    continue;
                ptrdiff_t n = p.count++;
                p.tiles[n] = r->w.tiles + n * lines * LINE;
                p.x[n] = slice_of(&job->x, channel, channels);
                p.out[n] = slice_of(&job->out, channel, channels);
                p.out[n].seam = seam && channel == start;
                if (job->argmax.data)
                    p.argmax[n] = slice_of(&job->argmax, channel, channels);
            }
            run_pass(r, &p);
        }
    }
}

#endif
