/* The gradient of max pooling. Each channel of each image is summed in float32 in the order of the
 * boxes and their bins, so the result does not depend on how the channels are divided. */
#ifndef RP_GRADIENT_H
#define RP_GRADIENT_H

#include "convert.h"
#include "layouts.h"
#include "move.h"

/* NEON has no scatter, so only the reading and widening around this loop are vector code. */
static void scatter_bins(const rp_gradient *job, const rp_gradient_memory *m, patch p) {
    size_t cells = (size_t)(job->out.height * job->out.width);
    read_patch(&job->grad, p, m->values);
    read_patch(&job->argmax, p, m->places);
    enter_lanes(job->grad.type, SUM_F32, 0, m->values, p.cells);
    for (ptrdiff_t bin = 0; bin < p.cells; bin++)
        for (ptrdiff_t c = 0; c < p.channels; c++) {
            ptrdiff_t offset = bin * LINE + c * 4, place = READ_AS(int32_t, m->places + offset);
            if ((size_t)place < cells)
                m->sums[place * p.channels + c] += READ_AS(float, m->values + offset);
        }
}

static void gradient_of_image(const rp_gradient *job, const rp_gradient_memory *m, patch whole) {
    ptrdiff_t bins = job->grad.height * job->grad.width, sums = whole.cells * whole.channels;
    memset(m->sums, 0, (size_t)sums * sizeof(float));
    for (ptrdiff_t row = 0; row < job->grad.count; row++)
        for (ptrdiff_t bin = 0; bin < bins && job->images[row] == whole.image; bin += GRADIENT_BINS)
            scatter_bins(
                job, m,
                (patch){row, whole.channel, whole.channels, bin, least(GRADIENT_BINS, bins - bin)});
    leave_lanes(job->out.type, SUM_F32, 0, NULL, (char *)m->sums, ceil_div(sums, LINE_FLOATS));
    write_patch(&job->out, whole,
                (strided){(char *)m->sums, whole.channels * type_size(job->out.type)});
}

static void gradient(const rp_gradient *job, ptrdiff_t start, ptrdiff_t stop, void *scratch) {
    arena memory = arena_over(scratch);
    rp_gradient_memory m = rp_lay_out_gradient(job, &memory);
    ptrdiff_t cells = job->out.height * job->out.width;
    for (ptrdiff_t image = 0; image < job->out.count; image++)
        for (ptrdiff_t c = start; c < stop; c += m.channels)
            gradient_of_image(job, &m, (patch){image, c, least(m.channels, stop - c), 0, cells});
}

#endif
