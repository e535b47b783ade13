#include "scratch.h"

enum { GRADIENT_SUMS = 1 << 20 };

rp_gradient_memory rp_lay_out_gradient(const rp_gradient *job, arena *memory) {
    ptrdiff_t cells = job->out.height * job->out.width;
    rp_gradient_memory m;
    m.channels = clamp(GRADIENT_SUMS / cells, 1, LINE_FLOATS);
    m.values = arena_take(memory, GRADIENT_BINS, LINE);
    m.places = arena_take(memory, GRADIENT_BINS, LINE);
    m.sums = arena_take(memory, cells * m.channels, sizeof(float));
    return m;
}

size_t rp_gradient_scratch(const rp_gradient *job) {
    arena memory = {0};
    rp_lay_out_gradient(job, &memory);
    return arena_size(memory);
}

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

rp_select_memory rp_lay_out_select(const rp_selection *job, ptrdiff_t capacity, arena *memory) {
    ptrdiff_t anchors = job->activation == RP_SOFTMAX ? job->scores.rows : 0;
    rp_select_memory m;
    m.candidates = arena_take(memory, capacity, sizeof(rp_pair));
    m.spare = arena_take(memory, capacity, sizeof(rp_pair));
    m.floors = arena_take(memory, anchors, sizeof(float));
    m.peaks = arena_take(memory, anchors, sizeof(float));
    m.totals = arena_take(memory, anchors, sizeof(float));
    return m;
}

size_t rp_select_scratch(const rp_selection *job, ptrdiff_t capacity) {
    arena memory = {0};
    rp_lay_out_select(job, capacity, &memory);
    return arena_size(memory);
}
