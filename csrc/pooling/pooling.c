#include "pooling.h"

DECLARE_PER_BACKEND(rp_pooling_table, rp_pooling);

const rp_pooling_table *rp_pooling_for(rp_backend backend) {
    return FOR_BACKEND(rp_pooling, backend);
}
