/* Warping the frame. Each tile's positions are found first; the planes are then sampled there,
 * clamped to the frame, and `fill` is blended in once the samples are in the output's colours. */
#include "frames/tiles.h"

/* A turned row crosses a cache line of the frame at every pixel, and the next row needs the same
 * lines: this many still fit in the L1 cache. */
enum { TILE_COLUMNS = 384, TILE_ROWS = 64 };
/* Under perspective, a line is traced in float32. Its error grows with its length in pixels times
 * the ratio between the depths of its ends, and is small enough within these. */
enum { MAX_STRETCHED_LENGTH = 16384, MAX_DEPTH_RATIO = 64 };
/* How far rounding may take a position beyond its tile's corners. */
enum { ROUNDING = 2 };

static rp_positions take_positions(arena *memory) {
    rp_positions at = {0};
    at.x = arena_take(memory, TILE_PIXELS + SPARE_PIXELS, sizeof *at.x);
    at.y = arena_take(memory, TILE_PIXELS + SPARE_PIXELS, sizeof *at.y);
    return at;
}

rp_warp_memory rp_lay_out_warp(const rp_frame_job *job, arena *memory) {
    rp_warp_memory parts = {0};
    parts.lines = arena_take(memory, TILE_ROWS, sizeof *parts.lines);
    parts.frame = take_positions(memory);
    if (job->frame.plane_count > 1)
        parts.chroma = take_positions(memory);
    return parts;
}

typedef struct {
    double x, y, depth;
} point;

INLINE point project(const double *m, ptrdiff_t column, ptrdiff_t row) {
    double u = (double)column, v = (double)row, depth = (m[6] * u + m[8]) + m[7] * v;
    double shrink = 1 / depth;
    return (point){((m[0] * u + m[2]) + m[1] * v) * shrink, ((m[3] * u + m[5]) + m[4] * v) * shrink,
                   depth};
}

INLINE int32_t to_position(double pixels) { return (int32_t)lrint(pixels * ONE_PIXEL); }

/* Which NaN is not. */
INLINE bool is_in_range(point p) {
    return fabs(p.x) < MAX_POSITION - 2 && fabs(p.y) < MAX_POSITION - 2;
}

/* The positions of a tile's corners: top left, top right, bottom left, bottom right. */
typedef struct {
    int32_t x[4], y[4];
    double depth_ratio; /* of the farthest to the nearest */
} corners;

static bool find_corners(const double *matrix, rp_rect tile, corners *found) {
    double first_depth = 0, nearest = 1, farthest = 1;
    for (int corner = 0; corner < 4; corner++) {
        point p = project(matrix, tile.left + (corner & 1) * tile.width,
                          tile.top + (corner >> 1) * (tile.height - 1));
        first_depth = corner ? first_depth : p.depth;
        double ratio = p.depth / first_depth;
        if (!(is_in_range(p) && ratio > 0))
            return false;
        nearest = ratio < nearest ? ratio : nearest, farthest = ratio > farthest ? ratio : farthest;
        found->x[corner] = to_position(p.x), found->y[corner] = to_position(p.y);
    }
    found->depth_ratio = farthest / nearest;
    return found->depth_ratio < MAX_DEPTH_RATIO;
}

/* Whether lines between the corners are exact enough along one axis. If so they keep within the
 * bounds that this sets, on which the safety of the kernels' loads rests. */
static bool bound_axis(const int32_t *corner, bool perspective, double depth_ratio, int32_t *low,
                       int32_t *high) {
    ptrdiff_t first = least(least(corner[0], corner[1]), least(corner[2], corner[3]));
    ptrdiff_t last = most(most(corner[0], corner[1]), most(corner[2], corner[3]));
    *low = (int32_t)((first - ROUNDING) >> POSITION_BITS);
    *high = (int32_t)((last + ROUNDING) >> POSITION_BITS);
    if (perspective)
        return (double)(last - first) * depth_ratio <= MAX_STRETCHED_LENGTH * ONE_PIXEL;
    int64_t skew = (int64_t)corner[3] - corner[2] - corner[1] + corner[0];
    return -ROUNDING <= skew && skew <= ROUNDING;
}

static void find_parallel_lines(const double *matrix, const corners *tile, rp_rect rect,
                                rp_line *restrict lines) {
    rp_line line = {.dx = tile->x[1] - tile->x[0], .dy = tile->y[1] - tile->y[0]};
    for (ptrdiff_t row = 0; row < rect.height; row++) {
        point from = project(matrix, rect.left, rect.top + row);
        line.x = to_position(from.x), line.y = to_position(from.y);
        lines[row] = line;
    }
}

static void find_lines(const double *matrix, rp_rect rect, rp_line *restrict lines) {
    for (ptrdiff_t row = 0; row < rect.height; row++) {
        point from = project(matrix, rect.left, rect.top + row);
        point to = project(matrix, rect.left + rect.width, rect.top + row);
        int32_t x = to_position(from.x), y = to_position(from.y);
        double ratio = from.depth / to.depth;
        lines[row] = (rp_line){x,
                               y,
                               to_position(to.x) - x,
                               to_position(to.y) - y,
                               (float)(ratio * (double)rect.width),
                               (float)(1 - ratio)};
    }
}

/* For a tile that nears the horizon, or reaches very far. */
static void project_each(const double *matrix, rp_rect rect, rp_positions *at) {
    for (ptrdiff_t row = 0, i = 0; row < rect.height; row++)
        for (ptrdiff_t column = 0; column < rect.width; column++, i++) {
            point p = project(matrix, rect.left + column, rect.top + row);
            at->x[i] = is_in_range(p) ? to_position(p.x) : -ONE_PIXEL;
            at->y[i] = is_in_range(p) ? to_position(p.y) : -ONE_PIXEL;
        }
    at->left = at->top = -MAX_POSITION;
    at->right = at->bottom = MAX_POSITION;
}

/* Finds the positions of `rect`, in the way that suits the whole tile of which it is some rows. */
static void find_positions(const rp_sampler *sampler, rp_warp_memory *memory, const double *matrix,
                           rp_rect tile, rp_rect rect) {
    rp_positions *at = &memory->frame;
    bool perspective = matrix[6] != 0 || matrix[7] != 0;
    corners found;
    if (find_corners(matrix, tile, &found) &&
        bound_axis(found.x, perspective, found.depth_ratio, &at->left, &at->right) &&
        bound_axis(found.y, perspective, found.depth_ratio, &at->top, &at->bottom)) {
        if (perspective)
            find_lines(matrix, rect, memory->lines);
        else
            find_parallel_lines(matrix, &found, rect, memory->lines);
        sampler->kernels->trace(memory->lines, rect.height, rect.width, perspective, at->x, at->y);
    } else {
        project_each(matrix, rect, at);
    }
    at->count = rect.height * rect.width;
    int32_t x = at->x[0], y = at->y[0], *spare_x = at->x + at->count, *spare_y = at->y + at->count;
    for (ptrdiff_t i = 0; i < SPARE_PIXELS; i++)
        spare_x[i] = x;
    for (ptrdiff_t i = 0; i < SPARE_PIXELS; i++)
        spare_y[i] = y;
}

/* Each sample of chroma serves two pixels, so a position moves on to the next sample only while it
 * is between the second of them and the pixel after. */
static void halve(const int32_t *restrict positions, ptrdiff_t count, int32_t *restrict halved) {
    for (ptrdiff_t i = 0; i < count; i++) {
        int32_t past_second = (positions[i] & (2 * ONE_PIXEL - 1)) - ONE_PIXEL;
        halved[i] = (positions[i] >> 1 & -ONE_PIXEL) + (past_second > 0 ? past_second : 0);
    }
}

static rp_positions chroma_positions(const rp_plane *chroma, const rp_warp_memory *memory) {
    rp_positions at = memory->frame;
    if (chroma->x_shift) {
        halve(at.x, at.count + SPARE_PIXELS, memory->chroma.x);
        at.x = memory->chroma.x, at.left >>= 1, at.right >>= 1;
    }
    if (chroma->y_shift) {
        halve(at.y, at.count + SPARE_PIXELS, memory->chroma.y);
        at.y = memory->chroma.y, at.top >>= 1, at.bottom >>= 1;
    }
    return at;
}

/* Blending is done in whole levels. Pixels that are all fill get its fraction afterwards. */
static void fill_exactly(const rp_sampler *sampler, const rp_tile *tile, const rp_positions *at) {
    const rp_plane *frame = sampler->job->frame.planes;
    rp_rect rect = tile->rect;
    for (ptrdiff_t row = 0; row < rect.height; row++) {
        const int32_t *x = at->x + row * rect.width, *y = at->y + row * rect.width;
        for (ptrdiff_t start = 0, end = 0; start < rect.width; start = ++end) {
            while (end < rect.width && is_outside(frame, x[end], y[end]))
                end++;
            if (end > start)
                rp_fill_rect(sampler, tile->image,
                             (rp_rect){rect.top + row, rect.left + start, 1, end - start});
        }
    }
}

static void store_with_border(const rp_sampler *sampler, const rp_tile *tile,
                              const rp_positions *at) {
    const rp_images *out = &sampler->job->out;
    uint8_t fill[3];
    bool whole = true;
    for (ptrdiff_t c = 0; c < out->channels; c++) {
        fill[c] = (uint8_t)lrintf(out->fill[c]);
        whole &= fill[c] == out->fill[c];
    }
    sampler->kernels->blend_border(sampler->job->frame.planes, at, fill, out->channels,
                                   tile->pixels);
    rp_store_tile(sampler, tile);
    if (!whole)
        fill_exactly(sampler, tile, at);
}

static void warp_rect(const rp_sampler *sampler, const rp_warp_memory *memory, ptrdiff_t image,
                      rp_rect rect, ptrdiff_t end_row) {
    const rp_frame *frame = &sampler->job->frame;
    const rp_positions *at = &memory->frame;
    ptrdiff_t height = frame->planes->height, width = frame->planes->width;
    if (at->right < -1 || at->left >= width || at->bottom < -1 || at->top >= height) {
        rp_fill_rect(sampler, image, rect);
        return;
    }
    rp_tile tile = rp_open_tile(sampler, image, rect, end_row);
    sampler->kernels->gather(frame->planes, at, tile.samples[0]);
    if (frame->plane_count > 1) {
        rp_positions chroma = chroma_positions(frame->planes + 1, memory);
        for (ptrdiff_t p = 1; p < frame->plane_count; p++)
            sampler->kernels->gather(frame->planes + p, &chroma, tile.samples[p]);
    }
    rp_convert_tile(sampler, &tile);
    if (at->left >= 0 && at->right < width - 1 && at->top >= 0 && at->bottom < height - 1)
        rp_store_tile(sampler, &tile);
    else
        store_with_border(sampler, &tile, at);
}

void rp_warp_image(const rp_sampler *sampler, rp_warp_memory *memory, ptrdiff_t image,
                   ptrdiff_t first, ptrdiff_t end) {
    const rp_images *out = &sampler->job->out;
    double matrix[9];
    memcpy(matrix, sampler->job->regions + 9 * image, sizeof matrix);
    ptrdiff_t columns = ceil_div(out->width, ceil_div(out->width, TILE_COLUMNS));
    ptrdiff_t rows = least(TILE_PIXELS / columns, TILE_ROWS);
    /* Tiles lie where they would for the whole image, so that threads change no rounding. */
    for (ptrdiff_t top = first / rows * rows; top < end; top += rows)
        for (ptrdiff_t left = 0; left < out->width; left += columns) {
            rp_rect tile = {top, left, least(rows, out->height - top),
                            least(columns, out->width - left)};
            rp_rect rect = tile;
            rect.top = most(top, first);
            rect.height = least(top + rows, end) - rect.top;
            find_positions(sampler, memory, matrix, tile, rect);
            warp_rect(sampler, memory, image, rect, end);
        }
}
