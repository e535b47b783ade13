/* Reducing the bilinear samples of each bin, for a line of channels. */
#include "pooling/loops.h"
#include "simd.h"

INLINE group sample_value(rp_reduce reduce, const char *cells, const rp_sample *sample) {
    group corners[4], value;
    vec weights[4];
    UNROLL for (int c = 0; c < 4; c++) {
        corners[c] = group_load(cells + sample->offsets[c]);
        weights[c] = vec_splat(sample->weights[c]);
    }
    finish_loads();
    EACH_VEC (i)
        value.val[i] = vec_mul(corners[0].val[i], weights[0]);
    UNROLL for (int c = 1; c < 4; c++) {
        EACH_VEC (i)
            value.val[i] = reduce == RP_ONNX_MAX
                               ? vec_max(value.val[i], vec_mul(corners[c].val[i], weights[c]))
                               : vec_mul_add(value.val[i], corners[c].val[i], weights[c]);
    }
    return value;
}

INLINE void reduce_as(rp_reduce reduce, const char *cells, const rp_sample *sample,
                      ptrdiff_t length, ptrdiff_t bins, char *to) {
    for (; bins > 0; bins--, to += LINE) {
        const rp_sample *end = sample + length;
        group total = sample_value(reduce, cells, sample);
        while (++sample < end) {
            const group value = sample_value(reduce, cells, sample);
            EACH_VEC (i)
                total.val[i] = reduce == RP_MEAN ? vec_add(total.val[i], value.val[i])
                                                 : vec_max(total.val[i], value.val[i]);
        }
        group_store(to, total);
    }
}

static void reduce_samples(rp_reduce reduce, const char *cells, const rp_sample *samples,
                           ptrdiff_t length, ptrdiff_t bins, char *to) {
    if (reduce == RP_MEAN)
        reduce_as(RP_MEAN, cells, samples, length, bins, to);
    else if (reduce == RP_MAX)
        reduce_as(RP_MAX, cells, samples, length, bins, to);
    else
        reduce_as(RP_ONNX_MAX, cells, samples, length, bins, to);
}

void PER_BACKEND(rp_init_samples)(rp_loops *loops) { loops->reduce_samples = reduce_samples; }
