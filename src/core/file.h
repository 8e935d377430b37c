/* Writing a file so that a failure leaves the old contents in place. */
#ifndef PC_CORE_FILE_H
#define PC_CORE_FILE_H

#include <stddef.h>

/* Each returns 0 or an errno value. */
int pc_write_all(int fd, const void *bytes, size_t size);
int pc_read_all(int fd, void *bytes, size_t size); /* EPIPE if the input ends first */
int pc_file_append(const char *path, const void *bytes, size_t size);

/* Devices, pipes and symbolic links are written through, not replaced. */
int pc_file_replace(const char *path, const void *bytes, size_t size);

#endif
