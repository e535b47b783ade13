/* Deciding which (anchor, class) pairs of a detector's scores are candidates, and ranking them.
 *
 * Nearly all scores are far below the threshold. A floor under the raw values rules those out
 * without an activation; whatever reaches the floor is then judged exactly. */
#ifndef RP_CANDIDATES_H
#define RP_CANDIDATES_H

#include "core/arena.h"
#include "core/cpu.h"
#include "core/sort.h"

typedef enum { RP_IDENTITY, RP_SIGMOID, RP_SOFTMAX } rp_activation;

/* Scores to threshold. The matrix is (anchors, classes), with fewer than 2^32 elements. */
typedef struct {
    rp_matrix scores;
    float scale;
    int zero;
    rp_activation activation;
    float threshold;
    ptrdiff_t background; /* -1 for none */
    bool multi_label;
} rp_selection;

typedef struct {
    rp_pair *candidates, *spare;
    float *floors, *peaks, *totals; /* of each anchor, for softmax */
} rp_select_memory;

rp_select_memory rp_lay_out_select(const rp_selection *job, ptrdiff_t capacity, arena *memory);
size_t rp_select_scratch(const rp_selection *job, ptrdiff_t capacity);

/* Copies out the best `count` candidates of a selection, by falling score. */
void rp_read_candidates(const rp_selection *job, void *scratch, ptrdiff_t count, int64_t *anchors,
                        int64_t *classes, float *scores);

typedef struct {
    /* Returns how many candidates it left in the scratch for rp_read_candidates. A count above
     * `capacity` means that they did not fit, and is the capacity to ask for. */
    ptrdiff_t (*select)(const rp_selection *job, ptrdiff_t capacity, void *scratch);
} rp_scan_table;

DECLARE_PER_BACKEND(rp_scan_table, rp_scan);
INLINE const rp_scan_table *rp_scan_for(rp_backend b) { return FOR_BACKEND(rp_scan, b); }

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
