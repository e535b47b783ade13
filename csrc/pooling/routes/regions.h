/* Grouping boxes into regions: parts of an image that are repacked once for all their boxes.
 *
 * A region's boxes are visited by their bottom edge, so a tile only has to keep as many rows as the
 * tallest box has. It is a ring: row r of the map lives in slot (r - top) % slots.
 *
 * Where max pooling would read the same cells many times, a slot holds four tables of maxima, one
 * after another: the row's cells; the maximum of each with the cell to its right; and the maxima of
 * those two with the same tables of the row above. One tap then stands for up to 2x2 cells. The
 * tables that span two rows are the second half of a slot, so a row tap counts half slots; a column
 * tap counts bytes. They win on the vgg16, c4 and dense workloads. */
#ifndef RP_POOLING_ROUTES_REGIONS_H
#define RP_POOLING_ROUTES_REGIONS_H

#include "pooling/route.h"
#include "pooling/slice.h"

typedef struct {
    ptrdiff_t start, stop; /* positions in the workspace's order */
    ptrdiff_t image, top, left;
    ptrdiff_t slots, slot_lines;
    ptrdiff_t table_lines; /* in one table of a slot */
    ptrdiff_t row_lines;   /* from one row tap's cell to the next: half a slot, with tables */
    ptrdiff_t cells;       /* to repack */
    bool has_tables;
    bool oversized; /* one box that no tile can hold: its rows pass through one at a time */
} rp_region;

/* Walks the boxes at positions [next, stop). Those before `alone_until` each get a region. */
typedef struct {
    ptrdiff_t next, alone_until, stop;
} rp_region_walk;

rp_region_walk rp_order_regions(const rp_run *r, ptrdiff_t count);

/* Returns false after the last region. Otherwise the spans, from the top on, give the columns of
 * each row that the region needs, and the row taps of its boxes name slots. */
bool rp_next_region(const rp_run *r, rp_region_walk *walk, rp_region *region);

INLINE ptrdiff_t tile_bytes(const rp_region *region) {
    return region->slots * region->slot_lines * LINE;
}

/* Brings some rows of the map into `count` tiles, one for each slice. The cells `lookahead` bytes
 * on will be wanted soon. */
void rp_fill_slots(const rp_run *r, const rp_region *region, const slice *x, ptrdiff_t count,
                   rp_range rows, ptrdiff_t lookahead);

/* Gives a measured region tables if they pay, and points its taps, which name slots, into them. */
void rp_consider_tables(const rp_run *r, rp_region *region);

#endif
