/* As in bins.c, the float32 expressions follow the reference implementations. */
#include "grid.h"

INLINE float bin_origin(rp_bin_samples a, ptrdiff_t bin) { return a.origin + (float)bin * a.step; }
INLINE float within_bin(rp_bin_samples a, ptrdiff_t sample) {
    return (((float)sample + 0.5f) * a.step) / (float)a.count;
}
INLINE float position(rp_bin_samples a, ptrdiff_t bin, ptrdiff_t sample) {
    return bin_origin(a, bin) + within_bin(a, sample);
}
INLINE float x_at(const rp_grid *g, float u, float v) { return (u * g->cos - v * g->sin) + g->x; }
INLINE float y_at(const rp_grid *g, float u, float v) { return (v * g->cos + u * g->sin) + g->y; }

static rp_grid grid_of(const rp_job *job, const rp_roi *roi) {
    const rp_operator *op = job->op;
    const float shift = op->aligned ? 0.5f : 0;
    const float x = roi->x1 * op->scale_x - shift, y = roi->y1 * op->scale_y - shift;
    if (op->rule != RP_ROTATED)
        return (rp_grid){.u = first_bin(op, x, (roi->x2 * op->scale_x - shift) - x, job->out.width),
                         .v =
                             first_bin(op, y, (roi->y2 * op->scale_y - shift) - y, job->out.height),
                         .cos = 1};
    const float width = side_length(op, roi->width * op->scale_x);
    const float height = side_length(op, roi->height * op->scale_y);
    return (rp_grid){.u = first_bin(op, -width / 2, width, job->out.width),
                     .v = first_bin(op, -height / 2, height, job->out.height),
                     .cos = (float)cos(roi->angle),
                     .sin = (float)sin(roi->angle),
                     .x = x,
                     .y = y};
}

/* The cells that samples between four positions read. */
static rp_axis cells_between(const float *at, ptrdiff_t size) {
    const float low = fminf(fminf(at[0], at[1]), fminf(at[2], at[3]));
    const float high = fmaxf(fmaxf(at[0], at[1]), fmaxf(at[2], at[3]));
    return (rp_axis){.length = high >= -1 && low <= (float)size,
                     .low = locate(low, (int32_t)size).cell,
                     .high = (int32_t)least(locate(high, (int32_t)size).cell + 2, size)};
}

rp_status rp_plan_grid(const rp_job *job, ptrdiff_t row, rp_grid *g, rp_box *box) {
    rp_roi roi;
    const rp_status status = rp_read_roi(job, row, &roi);
    if (status.fault)
        return status;
    *box = (rp_box){.row = row, .image = roi.image};
    *g = grid_of(job, &roi);
    if (bin_samples(g) == 0)
        return status;
    g->share = (float)(job->op->gain / (job->op->reduce == RP_MEAN ? (double)bin_samples(g) : 1));

    /* Rounding keeps the order of positions, so the four outermost samples bound them all. */
    float xs[4], ys[4];
    for (int i = 0; i < 4; i++) {
        float u = i & 1 ? position(g->u, job->out.width - 1, g->u.count - 1) : position(g->u, 0, 0);
        float v =
            i & 2 ? position(g->v, job->out.height - 1, g->v.count - 1) : position(g->v, 0, 0);
        xs[i] = x_at(g, u, v);
        ys[i] = y_at(g, u, v);
    }
    const rp_axis y = cells_between(ys, job->x.height), x = cells_between(xs, job->x.width);
    if (y.length && x.length) {
        box->y = y;
        box->x = x;
    }
    return status;
}

INLINE void place(const rp_grid *g, int32_t height, int32_t width, float u, float v,
                  rp_sample *to) {
    const float x = x_at(g, u, v), y = y_at(g, u, v);
    if (y < -1 || y > (float)height || x < -1 || x > (float)width) {
        *to = (rp_sample){.top = -1};
        return;
    }
    const sample_position row = locate(y, height), column = locate(x, width);
    const float above = (1 - row.fraction) * g->share, below = row.fraction * g->share;
    const float left = 1 - column.fraction, right = column.fraction;
    to->top = row.cell;
    to->bottom = row.cell + (row.cell < height - 1);
    to->left = column.cell;
    to->right = column.cell + (column.cell < width - 1);
    to->weights[0] = above * left;
    to->weights[1] = above * right;
    to->weights[2] = below * left;
    to->weights[3] = below * right;
}

void rp_place_bins(const rp_job *job, const rp_grid *grid, rp_range bins, rp_sample *to) {
    const rp_grid g = *grid;
    const int32_t height = (int32_t)job->x.height, width = (int32_t)job->x.width;
    float us[SHORT_BIN], vs[SHORT_BIN];
    for (ptrdiff_t j = 0; j < g.u.count; j++)
        us[j] = within_bin(g.u, j);
    for (ptrdiff_t i = 0; i < g.v.count; i++)
        vs[i] = within_bin(g.v, i);
    ptrdiff_t row = bins.start / job->out.width, column = bins.start % job->out.width;
    for (ptrdiff_t bin = bins.start; bin < bins.stop; bin++) {
        const float u = bin_origin(g.u, column), v = bin_origin(g.v, row);
        for (ptrdiff_t i = 0; i < g.v.count; i++)
            for (ptrdiff_t j = 0; j < g.u.count; j++)
                place(&g, height, width, u + us[j], v + vs[i], to++);
        if (++column == job->out.width) {
            column = 0;
            row++;
        }
    }
}

void rp_place_samples(const rp_job *job, const rp_grid *g, ptrdiff_t bin, ptrdiff_t row,
                      rp_range samples, rp_sample *to) {
    const ptrdiff_t column = bin % job->out.width;
    const float v = position(g->v, bin / job->out.width, row);
    for (ptrdiff_t j = samples.start; j < samples.stop; j++)
        place(g, (int32_t)job->x.height, (int32_t)job->x.width, position(g->u, column, j), v, to++);
}

/* The map as seen from the box's centre, grown by as much as float32 can move a sample. */
typedef struct {
    double x, y, half_width, half_height;
} surroundings;

static surroundings surroundings_of(const rp_job *job, const rp_grid *g) {
    const double width = (double)job->x.width, height = (double)job->x.height;
    const double reach = fabsf(g->x) + fabsf(g->y) + fabsf(g->u.origin) + fabsf(g->v.origin) +
                         g->u.step * (float)job->out.width + g->v.step * (float)job->out.height;
    const double margin = 2 + reach * 0x1p-21;
    return (surroundings){width / 2 - g->x, height / 2 - g->y, width / 2 + margin,
                          height / 2 + margin};
}

/* Narrows some samples of a bin to those whose position, times `slope`, is within `radius` of
 * `centre`. Only adaptive samples come here: they rise, over half a cell apart if there are two. */
static rp_range narrowed(rp_range samples, rp_bin_samples a, ptrdiff_t bin, double slope,
                         double centre, double radius) {
    const double spacing = slope * a.step / a.count;
    const double from_first = centre - slope * bin_origin(a, bin) - spacing / 2;
    if (spacing == 0)
        return fabs(from_first) <= radius ? samples : (rp_range){0, 0};
    const double middle = from_first / spacing, half = radius / fabs(spacing);
    const double start = (double)samples.start, stop = (double)samples.stop;
    return (rp_range){(ptrdiff_t)fmin(fmax(middle - half, start), stop),
                      (ptrdiff_t)fmin(fmax(middle + half + 2, start), stop)};
}

rp_range rp_rows_near_map(const rp_job *job, const rp_grid *g, ptrdiff_t bin) {
    const rp_range all = {0, g->v.count};
    if (job->op->sampling_ratio > 0)
        return all;
    const surroundings s = surroundings_of(job, g);
    return narrowed(all, g->v, bin / job->out.width, 1, s.y * g->cos - s.x * g->sin,
                    s.half_height * fabsf(g->cos) + s.half_width * fabsf(g->sin));
}

rp_range rp_samples_near_map(const rp_job *job, const rp_grid *g, ptrdiff_t bin, ptrdiff_t row) {
    rp_range samples = {0, g->u.count};
    if (job->op->sampling_ratio > 0 || g->u.count <= QUAD)
        return samples;
    const surroundings s = surroundings_of(job, g);
    const ptrdiff_t column = bin % job->out.width;
    const double v = position(g->v, bin / job->out.width, row);
    samples = narrowed(samples, g->u, column, g->cos, s.x + v * g->sin, s.half_width);
    return narrowed(samples, g->u, column, g->sin, s.y - v * g->cos, s.half_height);
}
