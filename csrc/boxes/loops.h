/* The loops of this domain that are compiled for each backend. */
#ifndef RP_BOXES_LOOPS_H
#define RP_BOXES_LOOPS_H

#include "boxes/floor.h"
#include "boxes/nms_boxes.h"
#include "core/cpu.h"

/* The most values that one call scans, and the most anchors that they belong to. */
enum { SCAN_VALUES = 1 << 15, SCAN_ANCHORS = 1 << 11 };
/* The fewest adjacent bytes that are scanned as a vector. */
enum { CHUNK = 16 };

/* Lists the values of `block` that reach the floor, as row * columns + column, and returns how
 * many there are. Those of one row, and those of one column, are in rising order. */
typedef ptrdiff_t rp_reaching_loop(const rp_matrix *block, const rp_floor *floor, uint16_t *hits);

/* Lists the rows in which another column is at least `lead` above column `background`. */
typedef ptrdiff_t rp_leading_loop(const rp_matrix *block, ptrdiff_t background, float lead,
                                  uint16_t *rows);

/* Visits the boxes of a group that may overlap `box`: a list's in the order added, a tree's in
 * any. */
typedef void rp_search_loop(const rp_box_index *index, rp_box_group *members, const rp_bounds *box,
                            rp_visitor visit, void *context);

/* Runs greedy NMS over the listed items, and returns how many it kept. */
typedef ptrdiff_t rp_greedy_loop(rp_nms_boxes *boxes);

/* As rp_box_iou, for float32. */
typedef void rp_iou_loop(rp_box_rows a, rp_box_rows b, float *out, ptrdiff_t pitch);

struct rp_box_loops {
    rp_reaching_loop *reaching;
    rp_leading_loop *leading;
    rp_search_loop *search;
    rp_greedy_loop *greedy;
    rp_iou_loop *iou_matrix;
};

DECLARE_PER_BACKEND(rp_box_loops, rp_box_loops);

/* Whatever calls this links every loop, so the other functions are given the table. */
INLINE const rp_box_loops *rp_box_loops_for(rp_backend backend) {
    return FOR_BACKEND(rp_box_loops, backend);
}

#ifdef RP_BACKEND
rp_reaching_loop PER_BACKEND(rp_reaching);
rp_leading_loop PER_BACKEND(rp_leading);
rp_search_loop PER_BACKEND(rp_search_index);
rp_greedy_loop PER_BACKEND(rp_greedy);
rp_iou_loop PER_BACKEND(rp_iou_matrix);
#endif

#endif
