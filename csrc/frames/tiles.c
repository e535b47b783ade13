/* From a tile's samples to the images: colour, normalising and layout. */
#include "frames/tiles.h"

void rp_lay_out_sampler(rp_sampler *sampler, const rp_frame_job *job, arena *memory) {
    ptrdiff_t pixels = most(TILE_PIXELS, BAND_ROWS * job->out.width) + SPARE_PIXELS;
    *sampler = (rp_sampler){.job = job};
    if (job->frame.plane_count > 1)
        for (ptrdiff_t p = 0; p < job->frame.plane_count; p++)
            sampler->yuv_samples[p] = arena_take(memory, pixels * job->frame.planes[p].channels, 1);
    if (job->out.channels == 1)
        sampler->rgb = arena_take(memory, pixels * 3, 1);
    sampler->pixels = arena_take(memory, pixels * job->out.channels, 1);
}

/* Whether quantizing gives every level itself, or for int8 itself less 128. */
static bool keeps_levels(const rp_images *out) {
    int offset = out->zero_point + (out->type == RP_I8 ? 128 : 0);
    for (ptrdiff_t c = 0; c < out->channels; c++)
        for (int level = 0; level <= 255; level += 255)
            if (!(fabsf(((float)level - out->mean[c]) * out->gain[c] + (float)(offset - level)) <
                  0.499f))
                return false;
    return true;
}

static rp_encoding encoding_of(const rp_images *out) {
    rp_encoding encoding = {.channels = out->channels, .item_size = type_size(out->type)};
    if (out->planar && out->channels > 1)
        encoding.plane_bytes = out->height * out->width * encoding.item_size;
    for (ptrdiff_t c = 0; c < 3; c++) {
        encoding.mean[c] = out->mean[c % out->channels] * LEVEL_SCALE;
        encoding.gain[c] = out->gain[c % out->channels] / LEVEL_SCALE;
    }
    encoding.rule = out->type == RP_F32   ? STORE_FLOATS
                    : out->type == RP_F16 ? STORE_HALVES
                                          : STORE_QUANTIZED;
    encoding.flip = out->type == RP_U8 ? 128 : 0;
    encoding.zero_point = (int16_t)(out->zero_point - encoding.flip);
    return encoding;
}

static rp_yuv_weights weights_of(const rp_yuv_matrix *matrix) {
    uint8_t luma = (uint8_t)lrintf(matrix->luma * 128);
    return (rp_yuv_weights){
        luma,
        (uint16_t)(matrix->black * luma),
        (int16_t)lrintf(matrix->first_a * 8192),
        (int16_t)lrintf(matrix->green_a * 8192),
        (int16_t)lrintf(matrix->green_b * 8192),
        (int16_t)lrintf(matrix->third_b * 8192),
    };
}

/* From one pixel of a row to the next. */
static ptrdiff_t pixel_step(const rp_encoding *encoding) {
    return encoding->item_size * (encoding->plane_bytes ? 1 : encoding->channels);
}

static ptrdiff_t plane_count(const rp_encoding *encoding) {
    return encoding->plane_bytes ? encoding->channels : 1;
}

static void make_fill(rp_pattern *planes, const rp_encoding *encoding, const float *levels) {
    for (ptrdiff_t c = 0; c < encoding->channels; c++)
        store_level(encoding->rule, encoding, c, levels[c],
                    encoding->plane_bytes ? planes[c].bytes
                                          : planes->bytes + c * encoding->item_size);
    for (ptrdiff_t p = 0; p < plane_count(encoding); p++)
        for (ptrdiff_t done = pixel_step(encoding), all = sizeof *planes; done < all; done *= 2)
            memcpy(planes[p].bytes + done, planes[p].bytes, (size_t)least(done, all - done));
}

void rp_start_sampler(rp_sampler *sampler, rp_backend backend) {
    const rp_images *out = &sampler->job->out;
#ifdef __aarch64__
    sampler->kernels = backend == RP_SCALAR ? &rp_plain_frame_kernels : &rp_neon_frame_kernels;
#else
    (void)backend;
    sampler->kernels = &rp_plain_frame_kernels;
#endif
    sampler->yuv = weights_of(&sampler->job->frame.matrix);
    rp_encoding *encoding = &sampler->encoding;
    *encoding = encoding_of(out);
    make_fill(sampler->fill, encoding, out->fill);
    if (encoding->rule == STORE_QUANTIZED && keeps_levels(out)) {
        encoding->rule = STORE_BYTES;
        encoding->flip = out->type == RP_I8 ? 128 : 0;
    }
}

/* Where the first channel of a rectangle starts. */
static char *corner_of(const rp_sampler *sampler, ptrdiff_t image, rp_rect rect) {
    const rp_images *out = &sampler->job->out;
    ptrdiff_t image_size = out->height * out->width * out->channels * sampler->encoding.item_size;
    return out->data + image * image_size +
           (rect.top * out->width + rect.left) * pixel_step(&sampler->encoding);
}

static bool stores_by_copying(const rp_encoding *encoding) {
    return encoding->rule == STORE_BYTES && !encoding->flip && !encoding->plane_bytes;
}

static bool turns_gray(const rp_frame_job *job) {
    return job->out.channels == 1 &&
           (job->frame.plane_count > 1 || job->frame.planes->channels > 1);
}

rp_tile rp_open_tile(const rp_sampler *sampler, ptrdiff_t image, rp_rect rect, ptrdiff_t end_row) {
    const rp_frame_job *job = sampler->job;
    rp_tile tile = {image, rect, {0}, sampler->pixels};
    /* Pixels that would only be copied are made in place, if the spare ones have room there. */
    if (stores_by_copying(&sampler->encoding) && rect.width == job->out.width &&
        (end_row - rect.top - rect.height) * rect.width >= SPARE_PIXELS)
        tile.pixels = (uint8_t *)corner_of(sampler, image, rect);
    if (job->frame.plane_count > 1)
        memcpy(tile.samples, sampler->yuv_samples, sizeof tile.samples);
    else
        tile.samples[0] = turns_gray(job) ? sampler->rgb : tile.pixels;
    return tile;
}

void rp_convert_tile(const rp_sampler *sampler, const rp_tile *tile) {
    ptrdiff_t count = tile->rect.height * tile->rect.width;
    bool gray = turns_gray(sampler->job);
    if (sampler->job->frame.plane_count > 1)
        sampler->kernels->yuv_to_color(&sampler->yuv, tile->samples[0], tile->samples[1],
                                       tile->samples[2], count, gray ? sampler->rgb : tile->pixels);
    if (gray)
        sampler->kernels->rgb_to_gray(sampler->rgb, count, tile->pixels);
}

/* A rectangle as runs of adjacent pixels: one, if its rows are whole. */
static rp_rect as_runs(const rp_images *out, rp_rect rect) {
    return rect.width == out->width ? (rp_rect){rect.top, 0, 1, rect.height * rect.width} : rect;
}

void rp_store_tile(const rp_sampler *sampler, const rp_tile *tile) {
    if (tile->pixels != sampler->pixels)
        return;
    const rp_encoding *encoding = &sampler->encoding;
    rp_rect runs = as_runs(&sampler->job->out, tile->rect);
    ptrdiff_t row_bytes = sampler->job->out.width * pixel_step(encoding);
    char *corner = corner_of(sampler, tile->image, runs);
    for (ptrdiff_t row = 0; row < runs.height; row++) {
        const uint8_t *pixels = tile->pixels + row * runs.width * encoding->channels;
        if (stores_by_copying(encoding))
            memcpy(corner + row * row_bytes, pixels, (size_t)(runs.width * encoding->channels));
        else
            sampler->kernels->store(encoding, pixels, runs.width, corner + row * row_bytes);
    }
}

static void repeat(char *out, size_t bytes, const rp_pattern *pattern) {
    /* As vectors, the pattern stays in registers. */
    typedef char vector __attribute__((vector_size(16)));
    vector thirds[3];
    memcpy(thirds, pattern, sizeof thirds);
    for (; bytes >= 4 * sizeof thirds; bytes -= 4 * sizeof thirds) {
        UNROLL
        for (int i = 0; i < 12; i++, out += sizeof(vector))
            memcpy(out, thirds + i % 3, sizeof(vector));
    }
    for (; bytes >= sizeof thirds; bytes -= sizeof thirds, out += sizeof thirds)
        memcpy(out, pattern, sizeof thirds);
    memcpy(out, pattern, bytes);
}

void rp_fill_rect(const rp_sampler *sampler, ptrdiff_t image, rp_rect rect) {
    if (rect.height <= 0 || rect.width <= 0)
        return;
    const rp_encoding *encoding = &sampler->encoding;
    rp_rect runs = as_runs(&sampler->job->out, rect);
    ptrdiff_t step = pixel_step(encoding), row_bytes = sampler->job->out.width * step;
    for (ptrdiff_t plane = 0; plane < plane_count(encoding); plane++) {
        char *corner = corner_of(sampler, image, runs) + plane * encoding->plane_bytes;
        for (ptrdiff_t row = 0; row < runs.height; row++)
            repeat(corner + row * row_bytes, (size_t)(runs.width * step), sampler->fill + plane);
    }
}
