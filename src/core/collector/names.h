/* Looks up what is at each place that was sampled, and what its threads are called. */
#ifndef PC_CORE_COLLECTOR_NAMES_H
#define PC_CORE_COLLECTOR_NAMES_H

#include "core/collector/collector.h"

/* Completes the collector's profile, and adds to some texts why any code lacks names. Returns false
 * when memory runs out, now or while it was collected. */
bool pc_collector_name(struct pc_collector *collector, struct pc_table *notes);

#endif
