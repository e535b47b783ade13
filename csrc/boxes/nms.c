#include "boxes/loops.h"

size_t rp_nms_scratch(const rp_nms *job) {
    if (too_large(job))
        return PTRDIFF_MAX;
    rp_nms_boxes boxes;
    arena memory = arena_over(NULL);
    rp_lay_out_nms(&boxes, job, &memory);
    return arena_size(memory);
}

ptrdiff_t rp_suppress(const rp_nms *job, const rp_box_loops *loops, void *scratch,
                      rp_interrupt *interrupt) {
    rp_nms_boxes boxes;
    arena memory = arena_over(scratch);
    rp_lay_out_nms(&boxes, job, &memory);
    if (!rp_list_items(&boxes, true, loops, interrupt))
        return -1;
    for (ptrdiff_t row = 0; job->leaders && row < job->count; row++)
        job->leaders[row] = -1;
    const ptrdiff_t kept = loops->greedy(&boxes);
    return interrupt->raised ? -1 : kept;
}
