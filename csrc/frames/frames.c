/* Running some rows of a frame job. */
#include "frames/tiles.h"

typedef struct {
    rp_sampler sampler;
    rp_resize_memory resize;
    rp_warp_memory warp;
} workspace;

static void lay_out(workspace *work, const rp_frame_job *job, arena *memory) {
    rp_lay_out_sampler(&work->sampler, job, memory);
    if (job->warps)
        work->warp = rp_lay_out_warp(job, memory);
    else
        work->resize = rp_lay_out_resize(job, memory);
}

size_t rp_frame_scratch(const rp_frame_job *job) {
    workspace work;
    arena memory = arena_over(NULL);
    lay_out(&work, job, &memory);
    return arena_size(memory);
}

void rp_sample_frame(const rp_frame_job *job, ptrdiff_t first, ptrdiff_t end, rp_backend backend,
                     void *scratch) {
    workspace work;
    arena memory = arena_over(scratch);
    lay_out(&work, job, &memory);
    rp_start_sampler(&work.sampler, backend);
    ptrdiff_t height = job->out.height;
    for (ptrdiff_t image = first / height; image * height < end; image++) {
        ptrdiff_t top = most(first - image * height, 0);
        ptrdiff_t bottom = least(end - image * height, height);
        if (job->warps)
            rp_warp_image(&work.sampler, &work.warp, image, top, bottom);
        else
            rp_resize_image(&work.sampler, &work.resize, image, top, bottom);
    }
}
