/* The gradient of max pooling. Each channel of each image is summed in float32 in the order of the
 * boxes and their bins, so the result does not depend on how the channels are divided. */
#include "core/arena.h"
#include "slice.h"

enum { BINS_AT_ONCE = 64, MOST_SUMS = 1 << 20 };

/* The scratch holds the sums of this many channels, as (cells, channels). */
static ptrdiff_t channels_at_once(const rp_tensor *out) {
    return clamp(MOST_SUMS / (out->height * out->width), 1, LINE_FLOATS);
}

static float *take_sums(const rp_tensor *out, arena *memory) {
    return arena_take(memory, out->height * out->width * channels_at_once(out), sizeof(float));
}

size_t rp_gradient_scratch(const rp_gradient *job) {
    arena memory = {0};
    take_sums(&job->out, &memory);
    return arena_size(memory);
}

/* NEON has no scatter, so only the reading and widening are vector code. */
static void scatter_bins(const rp_loops *loops, const slice *grad, const slice *argmax, patch p,
                         ptrdiff_t cells, float *sums) {
    float values[BINS_AT_ONCE][LINE_FLOATS];
    uint32_t places[BINS_AT_ONCE][LINE_FLOATS];
    read_into_lanes(loops, grad, RAW_F32, 0, p, (char *)values, 0);
    read_patch(loops, argmax, p, (char *)places, 0);
    for (ptrdiff_t bin = 0; bin < p.cells; bin++)
        for (ptrdiff_t c = 0; c < grad->channels; c++)
            if (places[bin][c] < (size_t)cells)
                sums[places[bin][c] * grad->channels + c] += values[bin][c];
}

static void gradient_of_image(const rp_gradient *job, const rp_loops *loops, float *sums,
                              ptrdiff_t image, rp_range channels) {
    const slice grad = slice_of(&job->grad, channels), argmax = slice_of(&job->argmax, channels),
                out = slice_of(&job->out, channels);
    const ptrdiff_t cells = job->out.height * job->out.width, count = cells * out.channels;
    const ptrdiff_t rows =
        has_dense_rows(&job->grad) && has_dense_rows(&job->argmax) ? job->grad.height : 1;
    memset(sums, 0, (size_t)count * sizeof(float));
    for (int64_t n = job->starts[image]; n < job->starts[image + 1]; n++)
        for (ptrdiff_t row = 0; row < job->grad.height; row += rows)
            EACH_PART (bins, 0, rows * job->grad.width, BINS_AT_ONCE)
                scatter_bins(loops, &grad, &argmax,
                             (patch){(ptrdiff_t)job->rows[n], row, bins.start, range_size(bins)},
                             cells, sums);
    loops->leave_lanes(job->out.type, SUM_F32, 0, NULL, (char *)sums, ceil_div(count, LINE_FLOATS));
    write_patch(loops, &out, (patch){image, 0, 0, cells},
                (strided){(char *)sums, out.channels * out.size});
}

void rp_pool_gradient(const rp_gradient *job, rp_window window, void *scratch) {
    arena memory = arena_over(scratch);
    float *sums = take_sums(&job->out, &memory);
    rp_loops loops;
    rp_init_loops(job->backend, &loops);
    for (ptrdiff_t image = window.roi_start; image < window.roi_stop; image++)
        EACH_PART (channels, window.channel_start, window.channel_stop, channels_at_once(&job->out))
            gradient_of_image(job, &loops, sums, image, channels);
}
