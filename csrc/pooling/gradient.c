/* The gradient of max pooling. Each channel of each image is summed in float32 in the order of the
 * boxes and their bins, so the result does not depend on how the channels are divided. */
#include "core/arena.h"
#include "slice.h"

enum { BINS_AT_ONCE = 64, MOST_SUMS = 1 << 20 };

/* The scratch holds the sums of this many channels, as (cells, channels). */
static ptrdiff_t channels_at_once(const rp_tensor *x) {
    return clamp(MOST_SUMS / (x->height * x->width), 1, LINE_FLOATS);
}

static float *take_sums(const rp_tensor *x, arena *memory) {
    return arena_take(memory, x->height * x->width * channels_at_once(x), sizeof(float));
}

size_t rp_gradient_scratch(const rp_job *job) {
    arena memory = {0};
    take_sums(&job->x, &memory);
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

static void gradient_of_image(const rp_job *job, const rp_loops *loops, float *sums,
                              ptrdiff_t image, const int64_t *box, const int64_t *end,
                              rp_range channels) {
    const slice grad = slice_of(&job->out, channels), argmax = slice_of(&job->argmax, channels),
                map = slice_of(&job->x, channels);
    const ptrdiff_t cells = job->x.height * job->x.width, count = cells * map.channels;
    const ptrdiff_t rows =
        has_dense_rows(&job->out) && has_dense_rows(&job->argmax) ? job->out.height : 1;
    memset(sums, 0, (size_t)count * sizeof(float));
    for (; box < end; box++)
        for (ptrdiff_t row = 0; row < job->out.height; row += rows)
            EACH_PART (bins, 0, rows * job->out.width, BINS_AT_ONCE)
                scatter_bins(loops, &grad, &argmax,
                             (patch){(ptrdiff_t)*box, row, bins.start, range_size(bins)}, cells,
                             sums);
    loops->leave_lanes(job->x.type, SUM_F32, 0, NULL, (char *)sums, ceil_div(count, LINE_FLOATS));
    write_patch(loops, &map, (patch){image, 0, 0, cells},
                (strided){(char *)sums, map.channels * map.size});
}

void rp_pool_gradient(const rp_job *job, const int64_t *rows, const int64_t *starts,
                      rp_window window, void *scratch) {
    arena memory = arena_over(scratch);
    float *sums = take_sums(&job->x, &memory);
    rp_loops loops;
    rp_init_loops(job->backend, &loops);
    for (ptrdiff_t image = window.roi_start; image < window.roi_stop; image++)
        EACH_PART (channels, window.channel_start, window.channel_stop, channels_at_once(&job->x))
            gradient_of_image(job, &loops, sums, image, rows + starts[image],
                              rows + starts[image + 1], channels);
}
