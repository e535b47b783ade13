/* The loops that rule out nearly all of a detector's scores without activating them. */
#ifndef RP_BOXES_SCAN_H
#define RP_BOXES_SCAN_H

#include "boxes/floor.h"
#include "core/cpu.h"

/* The most values that one call scans, and the most anchors that they belong to. */
enum { SCAN_VALUES = 1 << 15, SCAN_ANCHORS = 1 << 11 };
/* The fewest adjacent bytes that are scanned as a vector. */
enum { CHUNK = 16 };

typedef struct {
    /* Lists the values of `block` that reach the floor, as row * columns + column, and returns how
     * many there are. Those of one row, and those of one column, are in rising order. */
    ptrdiff_t (*reaching)(const rp_matrix *block, const rp_floor *floor, uint16_t *hits);
    /* Lists the rows in which another column is at least `lead` above column `background`. */
    ptrdiff_t (*leading)(const rp_matrix *block, ptrdiff_t background, float lead, uint16_t *rows);
} rp_scan_table;

DECLARE_PER_BACKEND(rp_scan_table, rp_scan);

#endif
