/* Sharing a window among threads. Each makes the same plan in its own scratch, so all come to the
 * same pieces of work in the same order. A piece belongs to the first that reaches it. */
#ifndef RP_TURNS_H
#define RP_TURNS_H

#include "base.h"

typedef struct {
    rp_crew *crew;     /* null for a thread that has the window to itself */
    ptrdiff_t reached; /* the pieces that this thread has done or passed over */
} turns;

/* Whether the next piece is this thread's. Pieces write different bytes, so need no ordering. */
INLINE bool takes_turn(turns *t) {
    if (!t->crew)
        return true;
    ptrdiff_t piece = t->reached++;
    return __atomic_load_n(&t->crew->taken, __ATOMIC_RELAXED) == piece &&
           __atomic_compare_exchange_n(&t->crew->taken, &piece, piece + 1, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}

#endif
