/* Tables of maxima, for a region whose boxes read the same cells many times.
 *
 * Each slot of its tiles then has several tables, one after another. The first is the row's cells.
 * PAIRED adds the maximum of each with the cell to its right, and the maxima of those two tables
 * with the same tables of the row above. STACKED adds only the maximum of each cell and the three
 * above it. That saves as many taps in a tall bin, none in a short one, and is cheaper to build.
 *
 * The tables that span rows are the second half of a slot, so a row tap counts half slots. */
#ifndef RP_MAXIMA_H
#define RP_MAXIMA_H

#include "regions.h"

enum { STACK_ROWS = 4 };

/* Returns the tables that cost least, for a region that has been measured without any. */
rp_tables rp_choose_tables(const rp_job *job, const rp_machine *machine, const rp_workspace *w,
                           const rp_region *region);

/* Widens the region's slots for its tables, and points its taps, which name slots, into them. */
void rp_use_tables(const rp_workspace *w, rp_region *region);

#endif
