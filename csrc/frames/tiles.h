/* What resizing and warping share. Each samples the frame's planes for one tile of an image at a
 * time, small enough to stay in the L1 cache while it is converted and stored. */
#ifndef RP_FRAMES_TILES_H
#define RP_FRAMES_TILES_H

#include "core/arena.h"
#include "frames/kernels.h"

/* A tile has no more pixels than this, unless it is a single band of rows. */
enum { TILE_PIXELS = 2048 };

/* Fill as it is stored, repeated. Any pixel's size divides this. */
typedef struct {
    char bytes[48];
} rp_pattern;

typedef struct {
    const rp_frame_job *job;
    const rp_frame_kernels *kernels;
    rp_encoding encoding;
    rp_yuv_weights yuv;
    rp_pattern fill[3]; /* for each plane of the output, or for all of it */
    uint8_t *yuv_samples[3], *rgb, *pixels;
} rp_sampler;

typedef struct {
    ptrdiff_t image;
    rp_rect rect;
    uint8_t *samples[3]; /* where each plane's samples go */
    uint8_t *pixels;     /* where they are once in the output's channels */
} rp_tile;

void rp_lay_out_sampler(rp_sampler *sampler, const rp_frame_job *job, arena *memory);
void rp_start_sampler(rp_sampler *sampler, rp_backend backend);

/* The caller has yet to write the rows from the tile's last up to `end_row`, and will. */
rp_tile rp_open_tile(const rp_sampler *sampler, ptrdiff_t image, rp_rect rect, ptrdiff_t end_row);
void rp_convert_tile(const rp_sampler *sampler, const rp_tile *tile);
void rp_store_tile(const rp_sampler *sampler, const rp_tile *tile);
void rp_fill_rect(const rp_sampler *sampler, ptrdiff_t image, rp_rect rect);

typedef struct {
    rp_taps rows, columns;
    void *plans[3];
} rp_resize_memory;

typedef struct {
    rp_line *lines;
    rp_positions frame, chroma;
} rp_warp_memory;

rp_resize_memory rp_lay_out_resize(const rp_frame_job *job, arena *memory);
rp_warp_memory rp_lay_out_warp(const rp_frame_job *job, arena *memory);

/* Each writes rows [first, end) of one image. */
void rp_resize_image(const rp_sampler *sampler, rp_resize_memory *memory, ptrdiff_t image,
                     ptrdiff_t first, ptrdiff_t end);
void rp_warp_image(const rp_sampler *sampler, rp_warp_memory *memory, ptrdiff_t image,
                   ptrdiff_t first, ptrdiff_t end);

#endif
