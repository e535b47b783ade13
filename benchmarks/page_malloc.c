/* Preloaded into the emulated Python, this starts every large allocation on a page. An array's
 * offset would otherwise move a count by several percent from one run to the next.
 */
#include <stddef.h>

enum { PAGE = 4096 };

void *__libc_malloc(size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

void *malloc(size_t bytes) {
    return bytes < PAGE ? __libc_malloc(bytes) : __libc_memalign(PAGE, bytes);
}
