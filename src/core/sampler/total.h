/* A sampler as a source: what its one trigger's samples weigh. It counts what the kernel cannot,
 * such as a probe's hits in the threads that a command has yet to start. */
#ifndef PC_CORE_SAMPLER_TOTAL_H
#define PC_CORE_SAMPLER_TOTAL_H

#include "core/sampler/sampler.h"

/* It has the words of a group of one, which fails if any record was lost. It takes over a sampler
 * that has begun, and whose events need no switching. Returns null when memory runs out, and the
 * sampler is then still the caller's. */
struct pc_source *pc_total_source(struct pc_sampler *sampler);

#endif
