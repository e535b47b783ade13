#include "gradient.h"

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
