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

static void extrapolate_box(const rp_run *r, const rp_box *box, const slice *to) {
    const ptrdiff_t width = r->job->out.width;
    for (ptrdiff_t row = 0; row < r->job->out.height; row++)
        for (ptrdiff_t start = 0, stop; start < width; start = stop + 1) {
            stop = bin_is_empty(&box->y, row) ? width : start;
            while (stop < width && bin_is_empty(&box->x, stop))
                stop++;
            if (stop > start)
                write_patch(&r->loops, to, (patch){box->row, row, start, stop - start},
                            (strided){r->w.staged, 0});
        }
}

void rp_extrapolate(const rp_run *r) {
    for (int i = 0; i < LINE_FLOATS; i++)
        ((float *)r->w.staged)[i] = r->job->op->fill;
    convert_staged(r, SUM_F32, 1);
    for (const rp_box *box = r->w.boxes; box < r->w.boxes + r->boxes; box++)
        if (box->has_empty_bins)
            EACH_PART (channels, r->channels.start, r->channels.stop, LINE_FLOATS) {
                const slice to = slice_of(&r->job->out, channels);
                extrapolate_box(r, box, &to);
            }
}
