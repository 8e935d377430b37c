/* What a loaded library exports. */
#ifndef PC_CORE_JOB_EXPORTS_H
#define PC_CORE_JOB_EXPORTS_H

#include <stdbool.h>
#include <stddef.h>

enum pc_export_kind { PC_EXPORT_FUNCTION, PC_EXPORT_VARIABLE, PC_EXPORT_THREAD_LOCAL };

/* For an address from dlsym. `size` is 0 where it is not known. */
enum pc_export_kind pc_export_kind(const void *address, size_t *size);

/* The file behind a handle from dlopen. */
const char *pc_export_file(void *handle);

/* Returns the names that a file defines, each ended by a newline, for the caller to free.
 * Call pc_elfutils_load first. */
char *pc_export_names(const char *path);

#endif
