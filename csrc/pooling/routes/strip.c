#include "strip.h"

rp_strip rp_plan_strip(const rp_run *r, rp_range channels, ptrdiff_t columns, ptrdiff_t unit,
                       ptrdiff_t lane_size) {
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t size = type_size(x->type), cell = x->cell_stride / size;
    const ptrdiff_t lane = lane_in_block(x, channels.start),
                    room = r->w.tile_lines * LINE / lane_size - unit;
    rp_strip s = {.channel = channels.start, .unit = unit, .planes = 1, .cell_pitch = cell};
    if (lane == 0 && cell == x->block && cell < 2 * unit)
        s.planes = most(least(room / (columns * cell + unit), range_size(channels) / cell), 1);
    if (s.planes > 1) {
        s.width = cell;
        s.channels = s.planes * cell;
        s.steps = s.planes;
        s.from_step = x->plane_stride;
        return s;
    }
    s.width = s.channels = least(least(range_size(channels), x->block - lane),
                                 most(room / columns / unit - 1, 1) * unit);
    s.walks = ceil_div(s.channels, unit);
    s.flat = cell <= s.walks * unit && cell >= s.channels;
    if (s.flat) {
        s.walks = 1;
        s.from_step = unit * size;
        s.to_step = unit;
    } else {
        s.from_step = x->cell_stride;
        s.to_step = s.cell_pitch = s.walks * unit;
    }
    return s;
}

INLINE void run_fold(const rp_run *r, reduction lanes, const rp_fold *f) {
    if (has_float_lanes(lanes) && r->job->x.type != RP_F32)
        r->loops.fold_map(f, lanes, r->job->x.type, r->job->op->input_zero);
    else
        r->loops.fold[lanes](f);
}

/* Folds one step from copies of its lines, a tap at a time. */
NOINLINE void fold_copied_step(const rp_run *r, reduction lanes, const rp_fold *f, ptrdiff_t step) {
    _Alignas(LINE) char line[LINE];
    for (ptrdiff_t bin = 0; bin < f->bins; bin++)
        for (ptrdiff_t t = 0; t < f->length; t++) {
            const rp_tap *tap = f->taps + bin * f->length + t;
            const char *from = f->from + tap->cell * f->from_cell + step * f->from_step;
            run_fold(r, lanes,
                     &(rp_fold){.taps = tap,
                                .length = 1,
                                .bins = 1,
                                .steps = 1,
                                .from = last_line(&r->job->x, from, line),
                                .to = f->to + bin * f->to_bin + step * f->to_step,
                                .resume = t > 0});
        }
}

void rp_fold_map(const rp_run *r, reduction lanes, rp_fold *f, ptrdiff_t last_row) {
    const ptrdiff_t room = r->job->x.end - f->from - last_row * f->from_cell - LINE;
    while (f->steps > 0 && (f->steps - 1) * f->from_step > room)
        fold_copied_step(r, lanes, f, --f->steps);
    if (f->steps > 0)
        run_fold(r, lanes, f);
}

void rp_fold_strip(const rp_run *r, reduction lanes, const rp_strip *s, const rp_tap *taps,
                   ptrdiff_t length, char *to) {
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t size = type_size(x->type),
                    lane_size = has_float_lanes(lanes) ? sizeof(float) : (size_t)size;
    rp_fold f = {taps,          length,       1,  0, s->from,
                 x->row_stride, s->from_step, to, 0, s->to_step * lane_size,
                 false};
    for (ptrdiff_t walk = 0; walk < s->walks; walk++, f.from += s->unit * size, f.to += LINE) {
        f.steps = s->steps;
        rp_fold_map(r, lanes, &f, taps[length - 1].cell);
    }
}
