/* Non-maximum suppression. */
#ifndef RP_BOXES_SUPPRESS_H
#define RP_BOXES_SUPPRESS_H

#include "core/arena.h"
#include "core/cpu.h"
#include "core/sort.h"

typedef struct {
    const float *boxes, *scores; /* (count, 4) corners and (count) */
    const int64_t *groups;       /* each in [0, group_count), or null for one group */
    ptrdiff_t count, group_count, max_output;
    double iou_threshold;
    float score_threshold; /* NaN for none */
    int64_t *kept;         /* room for min(count, max_output) indices */
    int64_t *leaders;      /* null, or per box the index of the kept box whose cluster it is in */
} rp_nms;

/* The kept boxes of one group are [start, start + count) in each array of rp_nms_memory. */
typedef struct {
    uint32_t start, count;
} rp_shelf;

typedef struct {
    rp_pair *order, *spare;
    rp_shelf *shelves;
    float *x1, *y1, *x2, *y2, *area;
    uint32_t *index;
} rp_nms_memory;

rp_nms_memory rp_lay_out_nms(const rp_nms *job, arena *memory);
size_t rp_nms_scratch(const rp_nms *job);

typedef struct {
    /* Returns how many boxes it kept. */
    ptrdiff_t (*nms)(const rp_nms *job, void *scratch);
} rp_overlap_table;

DECLARE_PER_BACKEND(rp_overlap_table, rp_overlap);
INLINE const rp_overlap_table *rp_overlap_for(rp_backend b) { return FOR_BACKEND(rp_overlap, b); }

#endif
