/* Letting Ctrl-C end a long loop that cannot be cut into windows. */
#ifndef RP_CORE_INTERRUPT_H
#define RP_CORE_INTERRUPT_H

#include "core/base.h"

/* Units of work, each of a nanosecond or a few, between two polls. */
enum { WORK_PER_POLL = 4 << 20 };

typedef struct {
    int (*poll)(void); /* nonzero to give up; it takes the GIL, so it is called seldom */
    int64_t work;      /* since the last poll */
    bool raised;
} rp_interrupt;

/* Counts some work. Once this is true it stays so, and the loop's result will be thrown away. */
INLINE bool interrupted(rp_interrupt *interrupt, int64_t work) {
    if (__builtin_expect((interrupt->work += work) >= WORK_PER_POLL, 0) && !interrupt->raised) {
        interrupt->work = 0;
        interrupt->raised = interrupt->poll();
    }
    return interrupt->raised;
}

#endif
