/* Reducing the bilinear samples of each bin, for a line of channels. */
#include "reduce.h"

/* Takes one more sample into a total, which only the `first` of a mean replaces. */
INLINE group add_sample(rp_reduce reduce, bool first, group total, const char *cells,
                        const rp_sample *sample) {
    group corners[4], value;
    vec weights[4];
    UNROLL for (int c = 0; c < 4; c++) {
        corners[c] = group_load(cells + sample->offsets[c]);
        weights[c] = vec_splat(sample->weights[c]);
    }
    finish_loads();
    UNROLL for (int c = 0; c < 4; c++) {
        if (reduce == RP_ONNX_MAX)
            total = combine(MAX_F32, total, begin(SUM_F32, corners[c], weights[c]), weights[c]);
        else
            value = c ? combine(SUM_F32, value, corners[c], weights[c])
                      : begin(SUM_F32, corners[c], weights[c]);
    }
    if (reduce != RP_MEAN)
        return reduce == RP_MAX ? combine(MAX_F32, total, value, weights[0]) : total;
    EACH_VEC (i)
        total.val[i] = first ? value.val[i] : vec_add(total.val[i], value.val[i]);
    return total;
}

/* A maximum skips NaN. */
INLINE void reduce_as(rp_reduce reduce, const char *cells, const rp_sample *sample,
                      ptrdiff_t length, ptrdiff_t bins, char *to) {
    for (; bins > 0; bins--, to += LINE) {
        const rp_sample *end = sample + length;
        group total = add_sample(reduce, true, group_of(vec_splat(-INFINITY)), cells, sample);
        while (++sample < end)
            total = add_sample(reduce, false, total, cells, sample);
        group_store(to, total);
    }
}

static void reduce_samples(rp_reduce reduce, const char *cells, const rp_sample *samples,
                           ptrdiff_t length, ptrdiff_t bins, char *to) {
    WITH_CONSTANT(fixed, reduce, RP_MEAN, RP_ONNX_MAX,
                  reduce_as((rp_reduce)fixed, cells, samples, length, bins, to));
}

void PER_BACKEND(rp_init_samples)(rp_loops *loops) { loops->reduce_samples = reduce_samples; }
