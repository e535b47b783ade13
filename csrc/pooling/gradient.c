/* The gradient of max pooling. Each channel of each image is summed in float32 in the order of the
 * boxes and their bins, so the result does not depend on how the channels are divided. */
#include "core/arena.h"
#include "slice.h"

enum { BINS_AT_ONCE = 128, MOST_SUMS = 1 << 20 };

typedef struct {
    float *sums; /* (cells, channels) */
    char *values, *places;
    ptrdiff_t channels;
} workspace;

static workspace lay_out(const rp_gradient *job, arena *memory) {
    ptrdiff_t cells = job->out.height * job->out.width;
    workspace m;
    m.channels = clamp(MOST_SUMS / cells, 1, LINE_FLOATS);
    m.values = arena_take(memory, BINS_AT_ONCE, LINE);
    m.places = arena_take(memory, BINS_AT_ONCE, LINE);
    m.sums = arena_take(memory, cells * m.channels, sizeof(float));
    return m;
}

size_t rp_gradient_scratch(const rp_gradient *job) {
    arena memory = {0};
    lay_out(job, &memory);
    return arena_size(memory);
}

/* NEON has no scatter, so only the reading and widening before this loop are vector code. */
static void scatter_bins(const workspace *m, ptrdiff_t bins, ptrdiff_t channels, ptrdiff_t cells) {
    for (ptrdiff_t bin = 0; bin < bins; bin++)
        for (ptrdiff_t c = 0; c < channels; c++) {
            ptrdiff_t offset = bin * LINE + c * 4, place = READ_AS(int32_t, m->places + offset);
            if ((size_t)place < (size_t)cells)
                m->sums[place * channels + c] += READ_AS(float, m->values + offset);
        }
}

static void gradient_of_image(const rp_gradient *job, const rp_loops *loops, const workspace *m,
                              ptrdiff_t image, ptrdiff_t channel, ptrdiff_t channels) {
    const ptrdiff_t cells = job->out.height * job->out.width;
    const ptrdiff_t rows =
        has_dense_rows(&job->grad) && has_dense_rows(&job->argmax) ? job->grad.height : 1;
    const ptrdiff_t bins = rows * job->grad.width;
    slice grad = slice_of(&job->grad, channel, channels);
    slice argmax = slice_of(&job->argmax, channel, channels);
    slice out = slice_of(&job->out, channel, channels);
    memset(m->sums, 0, (size_t)(cells * channels) * sizeof(float));
    for (int64_t n = job->starts[image]; n < job->starts[image + 1]; n++)
        for (ptrdiff_t row = 0; row < job->grad.height; row += rows)
            for (ptrdiff_t bin = 0; bin < bins; bin += BINS_AT_ONCE) {
                patch p = {(ptrdiff_t)job->rows[n], row, bin, least(BINS_AT_ONCE, bins - bin)};
                read_patch(loops, &grad, p, m->values, 0);
                read_patch(loops, &argmax, p, m->places, 0);
                loops->enter_lanes(job->grad.type, SUM_F32, 0, m->values, p.cells);
                scatter_bins(m, p.cells, channels, cells);
            }
    strided sums = {(char *)m->sums, channels * out.size};
    loops->leave_lanes(job->out.type, SUM_F32, 0, NULL, sums.data,
                       ceil_div(cells * channels, LINE_FLOATS));
    write_patch(loops, &out, (patch){image, 0, 0, cells}, sums);
}

void rp_pool_gradient(const rp_gradient *job, rp_window window, void *scratch) {
    arena memory = arena_over(scratch);
    const workspace m = lay_out(job, &memory);
    rp_loops loops;
    rp_init_loops(job->backend, &loops);
    for (ptrdiff_t image = window.roi_start; image < window.roi_stop; image++)
        for (ptrdiff_t c = window.channel_start; c < window.channel_stop; c += m.channels)
            gradient_of_image(job, &loops, &m, image, c,
                              least(m.channels, window.channel_stop - c));
}
