/* The gradient of max pooling. Each channel of each image is summed in float32 in the order of the
 * boxes and their bins, so the result does not depend on how the channels are divided. */
#ifndef RP_GRADIENT_LOOPS_H
#define RP_GRADIENT_LOOPS_H

#include "convert.h"
#include "move.h"
#include "pooling/gradient.h"

/* NEON has no scatter, so only the reading and widening before this loop are vector code. */
static void scatter_bins(const rp_gradient_memory *m, ptrdiff_t bins, ptrdiff_t channels,
                         ptrdiff_t cells) {
    for (ptrdiff_t bin = 0; bin < bins; bin++)
        for (ptrdiff_t c = 0; c < channels; c++) {
            ptrdiff_t offset = bin * LINE + c * 4, place = READ_AS(int32_t, m->places + offset);
            if ((size_t)place < (size_t)cells)
                m->sums[place * channels + c] += READ_AS(float, m->values + offset);
        }
}

static void gradient_of_image(const rp_gradient *job, const rp_gradient_memory *m, ptrdiff_t image,
                              ptrdiff_t channel, ptrdiff_t channels) {
    ptrdiff_t bins = job->grad.height * job->grad.width, cells = job->out.height * job->out.width;
    slice grad = slice_of(&job->grad, channel, channels);
    slice argmax = slice_of(&job->argmax, channel, channels);
    slice out = slice_of(&job->out, channel, channels);
    memset(m->sums, 0, (size_t)(cells * channels) * sizeof(float));
    for (int64_t n = job->starts[image]; n < job->starts[image + 1]; n++)
        for (ptrdiff_t bin = 0; bin < bins; bin += GRADIENT_BINS) {
            patch p = {(ptrdiff_t)job->rows[n], bin, least(GRADIENT_BINS, bins - bin)};
            read_patch(&grad, p, m->values, 0);
            read_patch(&argmax, p, m->places, 0);
            enter_lanes(job->grad.type, SUM_F32, 0, m->values, p.cells);
            scatter_bins(m, p.cells, channels, cells);
        }
    strided sums = {(char *)m->sums, channels * out.size};
    leave_lanes(job->out.type, SUM_F32, 0, NULL, sums.data,
                ceil_div(cells * channels, LINE_FLOATS));
    write_patch(&out, (patch){image, 0, cells}, sums);
}

static void gradient(const rp_gradient *job, rp_window window, void *scratch) {
    const ptrdiff_t start = window.channel_start, stop = window.channel_stop;
    arena memory = arena_over(scratch);
    rp_gradient_memory m = rp_lay_out_gradient(job, &memory);
    for (ptrdiff_t image = window.roi_start; image < window.roi_stop; image++)
        for (ptrdiff_t c = start; c < stop; c += m.channels)
            gradient_of_image(job, &m, image, c, least(m.channels, stop - c));
}

#endif
