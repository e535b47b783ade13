/* Sampling a camera's frame into a network's input: resizing boxes of it, and warping it. */
#ifndef RP_FRAMES_FRAMES_H
#define RP_FRAMES_FRAMES_H

#include "core/cpu.h"
#include "core/tensor.h"

/* Positions are held in fixed point, which has room for these. */
enum { RP_MAX_FRAME_SIDE = 1 << 17, RP_MAX_IMAGE_SIDE = 1 << 14 };

/* Bytes with one to three channels and any strides. Rows are addressed in pairs, since I420 keeps
 * two rows of chroma in each row of its array. A shift of 1 means that each sample serves two of
 * the frame's pixels along that axis. */
typedef struct {
    const uint8_t *data;
    ptrdiff_t height, width, channels;
    ptrdiff_t pair_stride, row_stride, pixel_stride, channel_stride;
    int y_shift, x_shift;
} rp_plane;

/* From luma Y, and chroma A and B about 128, to three channels:
 *   (Y - black) * luma + {A * first_a, A * green_a + B * green_b, B * third_b}.
 * A is V for RGB, and U for BGR. */
typedef struct {
    int black;
    float luma, first_a, green_a, green_b, third_b;
} rp_yuv_matrix;

/* One plane with the channels in the output's order, or as R, G, B if the output is grey. Or else
 * luma, followed by A and B in one plane or in two. */
typedef struct {
    rp_plane planes[3];
    ptrdiff_t plane_count;
    rp_yuv_matrix matrix;
} rp_frame;

/* Dense images of one or three channels. A grey level v is stored as (v - mean) * gain, which for
 * the 8-bit types is rounded, moved by the zero point and saturated. Neither number exceeds 1e30.
 */
typedef struct {
    char *data;
    rp_type type;
    bool planar;
    ptrdiff_t height, width, channels;
    float mean[3], gain[3], fill[3];
    int zero_point;
} rp_images;

typedef struct {
    ptrdiff_t top, left, height, width;
} rp_rect;

typedef struct {
    rp_frame frame;
    rp_images out;
    /* For each image, a box (x1, y1, x2, y2) to resize onto `picture`, or, to warp, a 3x3 matrix
     * from the image to the frame. */
    const double *regions;
    bool warps;
    rp_rect picture;
} rp_frame_job;

size_t rp_frame_scratch(const rp_frame_job *job);

/* Writes rows [first, end), counted through all the images. How the rows are divided among calls
 * changes no result, and neither does the backend. */
void rp_sample_frame(const rp_frame_job *job, ptrdiff_t first, ptrdiff_t end, rp_backend backend,
                     void *scratch);

/* Inverts a finite matrix of 2 or 3 rows into a 3x3 one, up to a factor, unless it is singular. */
bool rp_invert_transform(const double *matrix, ptrdiff_t rows, double *inverse);

#endif
