/* Keeps pcrun's descriptors apart from those of a workload, which shares its table. */
#ifndef PC_CORE_DESCRIPTOR_H
#define PC_CORE_DESCRIPTOR_H

#include <stdbool.h>

/* Moves a descriptor to just past the soft limit, where no open or dup2 can get its number, and
 * loops that close "all" descriptors stop short; under a limit above 1024, to 1024 or past it.
 * Returns the new one, which is close-on-exec; or `fd` itself, if that is negative or there is no
 * room. */
int pc_descriptor_set_aside(int fd);

/* Where the hard limit left no room, setting aside lowered the soft one. This raises it again, up
 * to the first descriptor that is still open. */
void pc_descriptor_give_back(void);

/* Closes one that may have been set aside, and gives back its number. */
void pc_descriptor_close(int fd);

/* Whether this is one of the last few numbers under the soft limit, which are kept for files. */
bool pc_descriptor_leaves_too_few(int fd);

/* Raises the soft limit to the hard one. False if that gives no more room. */
bool pc_descriptor_raise_limit(void);

#endif
