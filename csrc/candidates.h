/* Deciding which (anchor, class) pairs of a detector's scores are candidates, and ranking them.
 *
 * Nearly all scores are far below the threshold. A floor under the raw values rules those out
 * without an activation; whatever reaches the floor is then judged exactly. */
#ifndef RP_CANDIDATES_H
#define RP_CANDIDATES_H

#include "scratch.h"

typedef struct {
    const rp_selection *job;
    rp_select_memory m;
    float floor; /* for softmax, m.floors has one for each anchor instead */
    ptrdiff_t count, capacity;
} rp_sieve;

rp_sieve rp_start_sieve(const rp_selection *job, ptrdiff_t capacity, void *scratch);
void rp_judge_score(rp_sieve *sieve, ptrdiff_t anchor, ptrdiff_t class_index);
/* Returns what rp_backend's `select` does. */
ptrdiff_t rp_rank_candidates(const rp_sieve *sieve);

#endif
