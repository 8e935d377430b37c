/* The forked child's life between its release and exec. */
#ifndef PC_CORE_CHILD_START_H
#define PC_CORE_CHILD_START_H

#include "core/child/protocol.h"

#include <sys/resource.h>

struct pc_usage pc_usage_from(const struct rusage *usage);

/* `outcome` is shared with the launcher. It gets the time of exec and the usage until then, or
 * the reason for a failure. */
_Noreturn void pc_start_command(const struct pc_request *request, char *text,
                                struct pc_outcome *outcome);

#endif
