#include "rois.h"

#include "core/elements.h"

/* Past 2^24 a float32 no longer tells neighbouring cells apart. The limit also keeps every length
 * and edge of a box within an int32. */
#define FARTHEST_CORNER 0x1p24f

static void assign_level(const rp_pyramid *pyramid, rp_roi *roi) {
    float area = (roi->x2 - roi->x1) * (roi->y2 - roi->y1);
    float level = (float)pyramid->first_level;
    roi->blank = !(area >= 0);
    if (!roi->blank) {
        float octaves = log2f(sqrtf(area) / pyramid->canonical_scale);
        float wanted = floorf((pyramid->canonical_level + octaves) + 1e-6f);
        level = fminf(fmaxf(wanted, level), (float)pyramid->last_level);
    }
    roi->elsewhere = level != (float)pyramid->level;
}

INLINE bool is_near(const rp_operator *op, const double *corners, int i) {
    return fabsf((float)corners[i] * (i % 2 ? op->scale_y : op->scale_x)) <= FARTHEST_CORNER;
}

/* For a box with a corner that is not near. Another level of the pyramid may yet reach it. */
NOINLINE rp_status corner_fault(const rp_operator *op, ptrdiff_t row, const double *corners,
                                bool elsewhere) {
    for (int i = 0; i < 4; i++)
        if (!isfinite(corners[i]))
            return (rp_status){.fault = RP_BAD_CORNER, .row = row, .value = corners[i]};
    for (int i = 0; i < 4 && !elsewhere; i++)
        if (!is_near(op, corners, i))
            return (rp_status){.fault = RP_FAR_CORNER, .row = row, .value = corners[i]};
    return (rp_status){.fault = RP_OK};
}

INLINE rp_status read_roi_of(rp_type type, bool rotated, const rp_job *job, ptrdiff_t row,
                             rp_roi *roi) {
    const rp_matrix *rois = &job->rois;
    const ptrdiff_t first = rois->columns - 4 - rotated;
    double image = first ? read_value(type, matrix_at(rois, row, 0)) : 0, at[4];
    if (!(image >= 0 && image < (double)job->x.count) || (double)(ptrdiff_t)image != image)
        return (rp_status){.fault = RP_BAD_IMAGE, .row = row, .value = image};
    bool near = true;
    UNROLL for (int i = 0; i < 4; i++) {
        at[i] = read_value(type, matrix_at(rois, row, first + i));
        near = near && is_near(job->op, at, i);
    }
    roi->image = (ptrdiff_t)image;
    roi->x1 = (float)at[0];
    roi->y1 = (float)at[1];
    roi->x2 = (float)at[2];
    roi->y2 = (float)at[3];
    roi->elsewhere = roi->blank = false;
    if (rotated) {
        const double angle = read_value(type, matrix_at(rois, row, first + 4));
        if (!isfinite(angle))
            return (rp_status){.fault = RP_BAD_ANGLE, .row = row, .value = angle};
        roi->angle = fabs(angle) <= FLT_MAX ? (float)angle : angle;
    }
    if (job->op->pyramid.canonical_scale > 0)
        assign_level(&job->op->pyramid, roi);
    if (near)
        return (rp_status){.fault = RP_OK};
    return corner_fault(job->op, row, (double[]){at[0], at[1], at[2], at[3]}, roi->elsewhere);
}

NOINLINE rp_status read_any_roi(const rp_job *job, ptrdiff_t row, rp_roi *roi) {
    return read_roi_of(job->rois.type, job->op->rule == RP_ROTATED, job, row, roi);
}

/* The copy for upright float32 boxes wins on the 1x1 outputs of the `sweep` suite. */
INLINE rp_status read_roi(const rp_job *job, ptrdiff_t row, rp_roi *roi) {
    return job->rois.type == RP_F32 && job->op->rule != RP_ROTATED
               ? read_roi_of(RP_F32, false, job, row, roi)
               : read_any_roi(job, row, roi);
}

rp_status rp_read_roi(const rp_job *job, ptrdiff_t row, rp_roi *roi) {
    return read_roi(job, row, roi);
}

static float cells_read(const rp_operator *op, float length, ptrdiff_t size, ptrdiff_t bins) {
    ptrdiff_t limit = op->sampling_ratio > 0 ? least(size, 2 * op->sampling_ratio * bins) : size;
    float cells = fabsf(length) + 1;
    return cells < (float)limit ? cells : (float)limit;
}

/* A sample costs about as much as reading so many values of each channel. The second is for a box
 * whose samples are too many to keep, or too far apart to share cells. */
enum { SAMPLE_READS = 10, SLOW_SAMPLE_READS = 40, MANY_SAMPLES = 4096, SPARSE_CELLS = 16 };

/* The same for operators that visit every sample. Adaptive ones are at least half a cell apart. */
NOINLINE rp_status check_sampled_boxes(const rp_job *job, rp_window window, double *work) {
    const rp_operator *op = job->op;
    const double rows = (double)job->out.height, columns = (double)job->out.width;
    const double on_map = 4 * (double)(job->x.height + 2) * (double)(job->x.width + 2);
    const ptrdiff_t channels = most(window.channel_stop - window.channel_start, LINE_FLOATS);
    for (ptrdiff_t row = window.roi_start; row < window.roi_stop; row++) {
        rp_roi roi;
        const rp_status status = read_any_roi(job, row, &roi);
        if (status.fault)
            return status;
        const bool rotated = op->rule == RP_ROTATED;
        const double height = fabs((rotated ? 0.0 : roi.y1) - roi.y2) * op->scale_y;
        const double width = fabs((rotated ? 0.0 : roi.x1) - roi.x2) * op->scale_x;
        const double samples = op->sampling_ratio > 0
                                   ? rows * columns * op->sampling_ratio * op->sampling_ratio
                                   : fmin((height + rows) * (width + columns), on_map);
        const bool slow = samples > MANY_SAMPLES || height * width > SPARSE_CELLS * samples;
        *work += ((slow ? SLOW_SAMPLE_READS : SAMPLE_READS) * samples + 2 * rows * columns) *
                 (double)channels;
    }
    return (rp_status){.fault = RP_OK};
}

rp_status rp_check_boxes(const rp_job *job, rp_window window, double *work) {
    if (!is_separable(job->op))
        return check_sampled_boxes(job, window, work);
    double reads = 0, writes = 0;
    for (ptrdiff_t row = window.roi_start; row < window.roi_stop; row++) {
        rp_roi roi;
        rp_status status = read_roi(job, row, &roi);
        if (status.fault)
            return status;
        if (roi.elsewhere)
            continue;
        reads +=
            cells_read(job->op, (roi.y2 - roi.y1) * job->op->scale_y, job->x.height,
                       job->out.height) *
            cells_read(job->op, (roi.x2 - roi.x1) * job->op->scale_x, job->x.width, job->out.width);
        writes += (float)(job->out.height * job->out.width);
    }
    const ptrdiff_t channels = window.channel_stop - window.channel_start;
    /* A few channels cost about as much as half a line of them. */
    *work += (reads + writes) * (double)most(channels, LINE_FLOATS / 2);
    /* The first read of a cell comes from memory, so each of its bytes counts. */
    double cells = (double)job->x.count * (double)(job->x.height * job->x.width);
    *work += (reads < cells ? reads : cells) * (double)(channels * (type_size(job->x.type) - 1));
    return (rp_status){.fault = RP_OK};
}
