/* Finds the boxes of a group that may overlap a given box by more than a threshold.
 *
 * IoU exceeds t where the shared area exceeds t / (1 + t) of the sum of the two areas. So each box
 * brings a quota, a little under that part of its own area, and a search reports those boxes with
 * which more than the two quotas is shared. It never misses one; the caller makes the exact test.
 *
 * A group starts as a list, which is searched 16 boxes at a time. Once searching has cost as much
 * as building a tree would, the group becomes one: a k-d tree over the four corners of all the
 * boxes that it holds or may yet be given, with 16 children a node. Its shape is then fixed. Every
 * box has a slot, which is blank until the box is added, and nodes cover only what was added.
 * Medians split it, so outliers cannot unbalance it; corners rather than centres do, so large and
 * small boxes part company. */
#ifndef RP_BOXES_BOX_INDEX_H
#define RP_BOXES_BOX_INDEX_H

#include "core/arena.h"
#include "core/interrupt.h"
#include "core/sort.h"

#define NO_ITEM UINT32_MAX

enum { FAN_OUT_BITS = 4, FAN_OUT = 1 << FAN_OUT_BITS };
/* No tree needs more than one node for this many slots. */
enum { SMALLEST_TREE = 64 };
/* Building a tree costs about as much, for each box, as searching this many vectors of a list. */
enum { VECTORS_PER_BUILT_BOX = 64 };
/* What one leaf or node counts for between polls for Ctrl-C. */
enum { LEAF_WORK = 32 };

/* x1, y1, x2, y2, with sides that are positive and finite. */
typedef struct {
    float corners[4], quota;
} rp_bounds;

/* For each child: the box around its boxes, their least quota, and their largest sides. */
typedef struct rp_node {
    float x1[FAN_OUT], y1[FAN_OUT], x2[FAN_OUT], y2[FAN_OUT], quota[FAN_OUT];
    float width[FAN_OUT], height[FAN_OUT];
    struct rp_node *children; /* null if they are leaves, of FAN_OUT slots each */
} rp_node;

typedef struct {
    uint32_t start, capacity; /* of its slots */
    uint32_t length;          /* the slots to search */
    uint32_t shift;           /* a child of the root has 1 << shift slots */
    int64_t vectors_searched; /* as a list */
    rp_node *root;            /* null for a list */
} rp_box_group;

/* Callers number their boxes; those numbers are the items. */
typedef struct {
    float *x1, *y1, *x2, *y2, *quota; /* by slot */
    uint32_t *items;                  /* by slot */
    uint32_t *slots;                  /* by item */
    rp_bounds *bounds;                /* by item, for the caller to fill */
    rp_pair *pairs;                   /* for building; the caller may use it in between */
    rp_node *free_nodes;
    rp_interrupt *interrupt;
} rp_box_index;

/* Returns true to end the search. */
typedef bool (*rp_visitor)(void *context, uint32_t item);

rp_box_index rp_lay_out_index(arena *memory, ptrdiff_t count);

/* Blanks the first `count` slots. */
void rp_clear_index(const rp_box_index *index, ptrdiff_t count);

INLINE void set_slot(const rp_box_index *index, ptrdiff_t slot, rp_bounds box) {
    index->x1[slot] = box.corners[0];
    index->y1[slot] = box.corners[1];
    index->x2[slot] = box.corners[2];
    index->y2[slot] = box.corners[3];
    index->quota[slot] = box.quota;
}

INLINE void append_to_list(const rp_box_index *index, rp_box_group *members, uint32_t item,
                           rp_bounds box) {
    const uint32_t slot = members->start + members->length++;
    index->slots[item] = slot;
    index->items[slot] = item;
    set_slot(index, slot, box);
}

void rp_index_add(const rp_box_index *index, rp_box_group *members, uint32_t item);
void rp_index_remove(const rp_box_index *index, uint32_t item);

INLINE bool wants_tree(const rp_box_group *members, bool eager) {
    return members->length >= SMALLEST_TREE && !members->root &&
           (eager ||
            members->vectors_searched > (int64_t)members->capacity * VECTORS_PER_BUILT_BOX);
}

/* Turns a list into a tree. The payloads of the first `expected` pairs are the items that may be
 * added later; their bounds are filled. */
void rp_build_tree(rp_box_index *index, rp_box_group *members, ptrdiff_t expected);

#endif
