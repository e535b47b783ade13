#include "boxes/suppress.h"

rp_nms_memory rp_lay_out_nms(const rp_nms *job, arena *memory) {
    rp_nms_memory m;
    m.order = arena_take(memory, job->count, sizeof(rp_pair));
    m.spare = arena_take(memory, job->count, sizeof(rp_pair));
    m.shelves = arena_take(memory, job->group_count, sizeof(rp_shelf));
    m.index = arena_take(memory, job->count, sizeof(uint32_t));
    float **arrays[] = {&m.x1, &m.y1, &m.x2, &m.y2, &m.area};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) /* whole lines are read */
        *arrays[i] = arena_take(memory, job->count + LINE_FLOATS, sizeof(float));
    return m;
}

size_t rp_nms_scratch(const rp_nms *job) {
    arena memory = {0};
    rp_lay_out_nms(job, &memory);
    return arena_size(memory);
}
