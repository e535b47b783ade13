/* Every loop nest, compiled against the vector layer that was included before this file. */
#include "gradient.h"
#include "nms.h"
#include "pool.h"
#include "select.h"

#define BACKEND(name) {name, pool, gradient, suppress, select_candidates}
