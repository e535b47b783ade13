/* A list of candidates that keeps only the best, so that its memory follows what is asked for. */
#ifndef RP_BOXES_RANKING_H
#define RP_BOXES_RANKING_H

#include "core/arena.h"
#include "core/interrupt.h"
#include "core/sort.h"

/* The better of two candidates has the higher rank, or else the lower position. */
typedef struct {
    double *ranks;
    uint32_t *positions;
    rp_pair *order, *spare;
    ptrdiff_t capacity, limit;
    ptrdiff_t count; /* goes on past the capacity, if that is less than twice the limit */
    /* The worst candidate that can still be among the best `limit`. */
    double worst_rank;
    uint32_t worst_position;
    rp_interrupt *interrupt;
} rp_ranking;

rp_ranking rp_lay_out_ranking(ptrdiff_t capacity, ptrdiff_t limit, arena *memory);

/* Drops all but the best `limit`, which stay in no particular order. */
void rp_trim_ranking(rp_ranking *list);

/* Makes the payloads of `order` the indices of the candidates, best first. */
void rp_sort_ranking(rp_ranking *list);

INLINE bool can_place(const rp_ranking *list, double rank, uint32_t position) {
    return rank > list->worst_rank ||
           (rank == list->worst_rank && position <= list->worst_position);
}

INLINE void add_candidate(rp_ranking *list, double rank, uint32_t position) {
    if (list->count == list->capacity && list->limit <= list->capacity / 2)
        rp_trim_ranking(list);
    if (list->count < list->capacity) {
        list->ranks[list->count] = rank;
        list->positions[list->count] = position;
    }
    list->count += list->count < PTRDIFF_MAX;
}

#endif
