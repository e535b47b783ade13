/* Resizing a box of the frame, for `letterbox` and `crop`. Rows and columns have taps of their own,
 * which are found once for each image. */
#include "frames/tiles.h"

static rp_taps take_taps(arena *memory, ptrdiff_t count) {
    rp_taps taps = {0};
    taps.near = arena_take(memory, count, sizeof *taps.near);
    taps.far = arena_take(memory, count, sizeof *taps.far);
    taps.weight = arena_take(memory, count + SPARE_PIXELS, sizeof *taps.weight);
    return taps;
}

rp_resize_memory rp_lay_out_resize(const rp_frame_job *job, arena *memory) {
    rp_resize_memory parts = {0};
    parts.rows = take_taps(memory, job->picture.height);
    parts.columns = take_taps(memory, job->picture.width);
    for (ptrdiff_t p = 0; p < job->frame.plane_count; p++)
        parts.plans[p] = arena_take(memory, plan_bytes(job->picture.width), 1);
    return parts;
}

/* The outputs [first, end) along an axis whose samples are on the frame. Positions are in 1/2^32
 * of a pixel, from the centre of the frame's first. */
typedef struct {
    ptrdiff_t first, end;
    int64_t start, step;
} span;

static double centre_of(ptrdiff_t i, ptrdiff_t count, double from, double to) {
    return from + ((double)i + 0.5) * (to - from) / (double)count;
}

static bool is_on_axis(double position, ptrdiff_t size) {
    return position >= 0 && position <= (double)size;
}

static span span_of(double from, double to, ptrdiff_t count, ptrdiff_t size) {
    span on = {0, count, 0, 0};
    while (on.first < on.end && !is_on_axis(centre_of(on.first, count, from, to), size))
        on.first++;
    while (on.first < on.end && !is_on_axis(centre_of(on.end - 1, count, from, to), size))
        on.end--;
    if (on.first < on.end) {
        double start = centre_of(on.first, count, from, to);
        double length = centre_of(on.end - 1, count, from, to) - start;
        on.start = llrint((start - 0.5) * 0x1p32);
        on.step = llrint(length / (double)most(on.end - 1 - on.first, 1) * 0x1p32);
    }
    return on;
}

/* Makes the taps of outputs [first, end) of a span. */
static void find_taps(rp_taps *taps, span on, ptrdiff_t first, ptrdiff_t end, ptrdiff_t size) {
    int32_t *restrict nears = taps->near, *restrict fars = taps->far, last = (int32_t)size - 1;
    int16_t *restrict weights = taps->weight;
    /* With these halves added, shifts round: to a pixel, and to 1/65536 of one. */
    int64_t position = on.start + (first - on.first) * on.step + (INT64_C(1) << 31) + (1 << 15);
    int32_t differences = 0, fractions = 0;
    for (ptrdiff_t i = 0; i < end - first; i++, position += on.step) {
        int32_t near = (int32_t)(position >> 32);
        int32_t offset = (int32_t)((uint32_t)position >> 16) - 32768;
        int32_t far = near + (offset > 0) - (offset < 0);
        nears[i] = near = near < 0 ? 0 : near > last ? last : near;
        fars[i] = far = far < 0 ? 0 : far > last ? last : far;
        weights[i] = (int16_t)(offset > 0 ? -offset : offset);
        differences |= near ^ far;
        fractions |= offset;
    }
    taps->count = end - first;
    taps->step = on.step < 0 ? -on.step : on.step;
    taps->differences = (uint32_t)differences;
    taps->only_halves = !(fractions & 32767);
}

static void resize_rect(const rp_sampler *sampler, const rp_resize_memory *memory, ptrdiff_t image,
                        rp_rect rect) {
    const rp_frame *frame = &sampler->job->frame;
    rp_resizing planes[3];
    for (ptrdiff_t p = 0; p < frame->plane_count; p++) {
        planes[p] =
            (rp_resizing){frame->planes + p, &memory->rows, &memory->columns, memory->plans[p]};
        sampler->kernels->plan_resize(planes + p);
    }
    ptrdiff_t rows = most(TILE_PIXELS / BAND_ROWS / rect.width, 1) * BAND_ROWS;
    for (ptrdiff_t row = 0; row < rect.height; row += rows) {
        rp_rect part = {rect.top + row, rect.left, least(rows, rect.height - row), rect.width};
        rp_tile tile = rp_open_tile(sampler, image, part, rect.top + rect.height);
        for (ptrdiff_t p = 0; p < frame->plane_count; p++)
            sampler->kernels->resize(planes + p, row, part.height, tile.samples[p]);
        rp_convert_tile(sampler, &tile);
        rp_store_tile(sampler, &tile);
    }
}

void rp_resize_image(const rp_sampler *sampler, rp_resize_memory *memory, ptrdiff_t image,
                     ptrdiff_t first, ptrdiff_t end) {
    const rp_frame_job *job = sampler->job;
    const rp_plane *frame = job->frame.planes;
    const double *box = job->regions + 4 * image;
    rp_rect picture = job->picture;
    span across = span_of(box[0], box[2], picture.width, frame->width);
    span down = span_of(box[1], box[3], picture.height, frame->height);
    ptrdiff_t top = clamp(picture.top + down.first, first, end);
    ptrdiff_t bottom = clamp(picture.top + down.end, first, end);
    ptrdiff_t left = picture.left + across.first, right = picture.left + across.end;

    rp_fill_rect(sampler, image, (rp_rect){first, 0, top - first, job->out.width});
    rp_fill_rect(sampler, image, (rp_rect){top, 0, bottom - top, left});
    if (top < bottom && left < right) {
        find_taps(&memory->rows, down, top - picture.top, bottom - picture.top, frame->height);
        find_taps(&memory->columns, across, across.first, across.end, frame->width);
        resize_rect(sampler, memory, image, (rp_rect){top, left, bottom - top, right - left});
    }
    rp_fill_rect(sampler, image, (rp_rect){top, right, bottom - top, job->out.width - right});
    rp_fill_rect(sampler, image, (rp_rect){bottom, 0, end - bottom, job->out.width});
}
