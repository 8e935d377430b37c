/* From a place in mapped code to a function and a source line.
 *
 * No names are read until they are asked for. One thread at a time may use a pc_symbols and its
 * objects.
 */
#ifndef PC_CORE_SYMBOLS_SYMBOLS_H
#define PC_CORE_SYMBOLS_SYMBOLS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pc_symbols; /* owns every object */
struct pc_object;  /* a file, the vDSO, the kernel, or one process's generated code */

/* Where another tool's recording was made. Its processes are gone, and its files may be. */
struct pc_recording {
    char cache[PATH_MAX]; /* perf's, of files by build id; or "" */
    int64_t ended_at;     /* CLOCK_REALTIME; at the latest */
    int64_t clock_lead;   /* of its clock over CLOCK_MONOTONIC, if `knows_clock` */
    bool knows_clock;
    bool is_from_elsewhere;
    bool has_this_release; /* of the kernel, on this machine */
};

struct pc_symbols_options {
    const char *root; /* stands in for "/" above /proc, /tmp and /usr/lib/debug; may be NULL */
    bool debuginfod;  /* fetch missing debug files from the servers in DEBUGINFOD_URLS */
    const struct pc_recording *recording; /* NULL for this machine as it is now */
};

/* What was mapped, as an MMAP2 record or /proc/PID/maps tells it. */
struct pc_object_identity {
    const char *path; /* as the kernel gave it: "/bin/x (deleted)", "[vdso]", "//anon", "" */
    uint32_t pid;
    uint64_t start, end;     /* in that process */
    const uint8_t *build_id; /* if its size is 0, the next five fields identify the file */
    size_t build_id_size;
    uint32_t major, minor;
    uint64_t inode, generation; /* the second may be 0 */
    uint64_t mapped_at;         /* CLOCK_MONOTONIC; for /proc/PID/maps, when that was read */
};

struct pc_source_frame {
    const char *name;       /* demangled */
    const char *defined_in; /* tells apart functions of one name in one object; or NULL */
    const char *file;       /* or NULL */
    int line;
};

/* What is at an offset. It lasts until the next look-up. */
struct pc_code {
    uint64_t function_start; /* an offset */
    size_t count;            /* 0 only when memory runs out */
    /* The innermost inlined function first; the last holds the instruction. Each but the first has
     * the line on which it calls the one before. */
    const struct pc_source_frame *frames;
};

/* These three return NULL only when memory runs out. An object's file is held open from when it is
 * first asked for, so ask as soon as it is mapped. */
struct pc_symbols *pc_symbols_new(const struct pc_symbols_options *options);
struct pc_object *pc_symbols_object(struct pc_symbols *symbols,
                                    const struct pc_object_identity *identity);
struct pc_object *pc_symbols_kernel(struct pc_symbols *symbols);

/* For a recording: the address that one of the kernel's symbols had, and any build id. */
void pc_symbols_place_kernel(struct pc_symbols *symbols, const char *landmark, uint64_t address,
                             const uint8_t *build_id, size_t size);

/* Adds an owner, and returns its argument. Each owner frees it. */
struct pc_symbols *pc_symbols_share(struct pc_symbols *symbols);
void pc_symbols_free(struct pc_symbols *symbols);

/* Says that a sample fell in an object, which so keeps its file when there are too many. */
void pc_object_sampled(struct pc_object *object);
/* Reads those objects side by side, which is quicker than leaving each to its first look-up. */
void pc_symbols_read_sampled(struct pc_symbols *symbols);

const char *pc_object_path(const struct pc_object *object);
const char *pc_object_name(const struct pc_object *object); /* "libc.so.6", "[kernel]", "[jit]" */

/* The offset to look up for an address in a mapping. The kernel's offsets are its addresses. */
uint64_t pc_object_offset(const struct pc_object *object, uint64_t address, uint64_t mapping_start,
                          uint64_t mapping_offset);

/* For a return address, look up the offset before it: a call may end its function. */
struct pc_code pc_object_code(struct pc_object *object, uint64_t offset);

/* The function that holds an offset, which is known without DWARF. It lasts until the next look-up.
 */
const char *pc_object_function_name(struct pc_object *object, uint64_t offset);

/* Where a call enters a function. The names last until `visit` returns. */
struct pc_entry {
    const char *symbol, *name; /* as linked, and demangled */
    uint64_t offset;
    bool is_indirect; /* the code there only chooses which function to call */
    bool is_old_version;
};
void pc_object_entries(struct pc_object *object,
                       void (*visit)(void *context, const struct pc_entry *entry), void *context);

/* Whether DWARF says that the function at an offset is also inlined somewhere. */
bool pc_object_is_also_inlined(struct pc_object *object, uint64_t offset);

/* A living thread's name, or "". It lasts until the next look-up. */
const char *pc_symbols_thread_name(struct pc_symbols *symbols, uint32_t tid);

/* In hexadecimal, or NULL. From the record or else from the file. It lasts until the next look-up.
 */
const char *pc_object_build_id(struct pc_object *object);

/* After its look-ups: a whole sentence on why an object lacks names, or NULL. */
const char *pc_object_note(const struct pc_object *object);

#endif
