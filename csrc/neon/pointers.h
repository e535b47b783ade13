/* Steering the compiler towards post-incremented loads and stores. */
#ifndef RP_NEON_POINTERS_H
#define RP_NEON_POINTERS_H

/* Keeps a pointer that a loop advances as it is written, so that its loads or stores advance it.
 * Clang would otherwise make an index of it, and add that to a base for each of them. */
#define KEEP_POINTER(pointer) __asm__("" : "+r"(pointer))

#endif
