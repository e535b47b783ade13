#include "emit.h"

void rp_fill_empty_bins(const rp_run *r, const rp_box *box, rp_range band, strided rows,
                        ptrdiff_t to_bin, ptrdiff_t bytes, int value) {
    for (ptrdiff_t i = band.start; i < band.stop; i++) {
        bool whole_row = bin_is_empty(&box->y, i);
        for (ptrdiff_t j = 0; j < r->job->out.width; j++)
            if (whole_row || bin_is_empty(&box->x, j))
                memset(element_at(rows, i - band.start, j, to_bin), value, (size_t)bytes);
    }
}
