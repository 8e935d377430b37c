/* What pcrun itself was started with. Commands get that, and nothing pcrun has changed since. */
#ifndef PC_CORE_CHILD_ORIGIN_H
#define PC_CORE_CHILD_ORIGIN_H

#include <spawn.h>

/* Call before anything is opened. */
void pc_origin_record(void);

/* Fills closed standard descriptors with ones that refuse all use and vanish on exec, so that
 * no counter or socket is taken for standard output. */
void pc_origin_reserve_standard(void);

/* Makes a spawn close descriptors opened since, and reset signals ignored since. 0 or errno. */
int pc_origin_arrange(posix_spawn_file_actions_t *actions, posix_spawnattr_t *attributes);

void pc_origin_restore_limits(pid_t pid);

#endif
