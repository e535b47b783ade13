/* Grouping boxes into regions: parts of an image that are repacked once for all their boxes.
 *
 * A region's boxes are visited by their bottom edge, so a tile only has to keep as many rows as the
 * tallest box has. It is a ring: row r of the map lives in slot (r - top) % slots. */
#ifndef RP_REGIONS_H
#define RP_REGIONS_H

#include "plan.h"

typedef struct {
    ptrdiff_t start, stop; /* positions in the workspace's order */
    ptrdiff_t image, top, bottom, left;
    ptrdiff_t slots, slot_lines;
    ptrdiff_t table_lines; /* in one table of a slot */
    ptrdiff_t row_lines;   /* from one row tap's cell to the next: half a slot, with maxima */
    ptrdiff_t cells;       /* to repack */
    rp_tables tables;
    bool oversized; /* one box that no tile can hold: its rows pass through one at a time */
} rp_region;

INLINE bool has_maxima(const rp_region *region) { return region->tables > PLAIN_CELLS; }

/* Walks the boxes at positions [next, stop). Those before `alone_until` each get a region. */
typedef struct {
    ptrdiff_t next, alone_until, stop;
} rp_region_walk;

rp_region_walk rp_order_regions(const rp_job *job, const rp_machine *machine, const rp_workspace *w,
                                ptrdiff_t count);

/* Returns false after the last region. Otherwise w->spans[r - top] gives the columns of row r that
 * the region needs, and the row taps of its boxes name slots. */
bool rp_next_region(const rp_job *job, const rp_machine *machine, const rp_workspace *w,
                    rp_region_walk *walk, rp_region *region);

#endif
