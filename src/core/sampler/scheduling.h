/* Where and when a sampler's own threads run. The kernel may refuse, and nothing then changes. */
#ifndef PC_CORE_SAMPLER_SCHEDULING_H
#define PC_CORE_SAMPLER_SCHEDULING_H

#include <pthread.h>

/* A caller that is pinned to one CPU is there to be measured. */
void pc_keep_off_a_pinned_cpu(pthread_t thread);

/* The calling thread gets a CPU as soon as it wakes, though no greater share. From Linux 6.12. */
void pc_run_promptly(void);

/* The calling thread waits for its turn when it wakes, though its share is no less. */
void pc_run_patiently(void);

#endif
