/* Reads the files that are loaded, as they lie in memory. Unlike dlsym, it never allocates. */
#ifndef PC_PRELOAD_OBJECTS_H
#define PC_PRELOAD_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pc_span {
    uintptr_t start, size;
};

static inline bool pc_span_has(struct pc_span span, uintptr_t address)
{
    return address - span.start < span.size;
}

#pragma GCC visibility push(hidden)

/* dl_iterate_phdr, for a thread of the program. A fork waits for it, since the child would find the
 * loader's lock taken for ever. */
void pc_each_object(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);
void pc_make_forks_wait(void);

struct pc_span pc_loaded_span(const struct dl_phdr_info *object);
struct pc_span pc_loader_span(void);
bool pc_is_own_library(const struct dl_phdr_info *object);
bool pc_is_named(const struct dl_phdr_info *object, const char *prefix);
bool pc_is_cxx_library(const struct dl_phdr_info *object);

/* A path by which it can be opened. */
const char *pc_loaded_path(const struct dl_phdr_info *object);

const Elf64_Phdr *pc_segment(const struct dl_phdr_info *object, uint32_t type);

/* An entry of its dynamic section, as a number or as an address; 0 if there is none. */
uint64_t pc_dynamic_number(const struct dl_phdr_info *object, int64_t tag);
const void *pc_dynamic_address(const struct dl_phdr_info *object, int64_t tag);

/* The address of a symbol that it exports, or NULL. */
void *pc_definition(const struct dl_phdr_info *object, const char *name);

/* The contents of a note, or NULL. */
const void *pc_note(const struct dl_phdr_info *object, const char *owner, uint32_t type,
                    size_t *size);

/* How many files have ever been loaded, and unloaded. */
struct pc_loads {
    uint64_t added, removed;
};
struct pc_loads pc_loads(void);

#pragma GCC visibility pop

#endif
