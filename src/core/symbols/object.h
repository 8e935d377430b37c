/* What the files of this folder share. */
#ifndef PC_CORE_SYMBOLS_OBJECT_H
#define PC_CORE_SYMBOLS_OBJECT_H

#include "core/elfutils.h"
#include "core/symbols/ranges.h"
#include "core/symbols/symbols.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum {
    PC_OBJECT_BUCKETS = 1024,
    PC_BUILD_ID_MOST = 64,
    PC_BUILD_ID_TEXT = 2 * PC_BUILD_ID_MOST + 1
};

enum { PC_MOST_HELD = 256, PC_HELD_PATH = 32, PC_REMEMBERED = 8 };

/* Whether a process sees the files that pcrun sees. */
enum pc_root { PC_ROOT_UNKNOWN, PC_ROOT_OURS, PC_ROOT_OTHER };
enum pc_contents { PC_CONTENTS_UNKNOWN, PC_CONTENTS_ELF, PC_CONTENTS_OTHER };

enum pc_object_kind { PC_OBJECT_FILE, PC_OBJECT_VDSO, PC_OBJECT_KERNEL, PC_OBJECT_JIT };

struct pc_symbols {
    size_t other_owners;
    char *root;
    bool debuginfod, is_memory_limited;
    bool is_of_a_recording;
    struct pc_recording recording;
    char landmark[32]; /* the symbol that lay at the recorded kernel's `start` */
    int64_t created;   /* CLOCK_REALTIME, as are all the times here */
    struct pc_object *buckets[PC_OBJECT_BUCKETS];
    struct pc_object *kernel;
    struct pc_object *unread;                /* the first of those that have been sampled */
    struct pc_object *holders[PC_MOST_HELD]; /* oldest first */
    size_t holder_count;
    uint32_t contained[PC_REMEMBERED];  /* some processes with another root */
    uint64_t jit_memfds[PC_REMEMBERED]; /* the inodes of some that hold no ELF file */
    char *answer;                       /* the text that the last look-up returned */
    struct pc_source_frame *frames;     /* and its frames */
    size_t frame_capacity;
    struct pc_frame_rule *rules;
};

struct pc_build_id {
    uint8_t bytes[PC_BUILD_ID_MOST];
    size_t size;
};

struct pc_elf_file {
    Elf *elf;
    int fd;
    void *image; /* in place of a descriptor, for the vDSO or MiniDebugInfo */
    struct stat status;
};

/* Debugging sections, read into memory. */
struct pc_dwarf {
    struct pc_elf_file file;
    Dwarf *dwarf;
    struct pc_elf_file shared_file; /* what dwz moved out, for several objects to share */
    Dwarf *shared;
    bool lacks_shared;
};

struct pc_source_code {
    struct pc_dwarf debug;
    const Elf_Data *lines;
    struct pc_ranges unit_ranges;  /* a unit's rank is its offset in .debug_info */
    void *units, *origins, *paths; /* trees, for pc_memo */
    bool is_loaded;
};

struct pc_frames {
    struct pc_elf_file file;
    Dwarf_CFI *cfi;
    const Elf_Data *index; /* .eh_frame_hdr */
    uint64_t index_address;
    struct pc_ranges stubs;
    struct pc_dwarf debug; /* .debug_frame */
    bool loaded, debug_loaded;
};

struct pc_held {
    bool is_open;
    int fd;
    struct stat status; /* when it was opened */
};

struct pc_object {
    struct pc_symbols *symbols;
    struct pc_object *next; /* in its bucket, newest first */
    struct pc_object *next_unread;
    uint64_t samples;
    enum pc_object_kind kind;
    char *path;
    const char *name;
    char *note;

    uint32_t pid;        /* of a process that mapped it, */
    uint64_t start, end; /* and where */
    struct pc_build_id build_id;
    dev_t device;
    uint64_t inode, generation;
    int64_t mapped_at; /* for generated code, when its process began */

    enum pc_root root;
    struct pc_held held;
    uint32_t inner_pid; /* for generated code, as is the next */
    struct stat map_folder;

    struct pc_build_id file_build_id;
    GElf_Phdr *segments; /* the executable ones */
    size_t segment_count;
    struct pc_ranges functions, stubs;
    /* Of local functions, by where their names lie in `functions`. */
    struct pc_ranges files, namesakes;
    struct pc_source_code source;
    struct pc_frames frames;
    bool functions_loaded, namesakes_found, download_failed;
};

static inline int64_t pc_nanoseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline bool pc_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Of one inode at two times. */
static inline bool pc_same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && pc_nanoseconds(a->st_mtim) == pc_nanoseconds(b->st_mtim);
}

static inline bool pc_is_memfd(const char *path)
{
    return strncmp(path, "/memfd:", 7) == 0;
}

/* object.c */
__attribute__((format(printf, 2, 3))) void pc_object_set_note(struct pc_object *object,
                                                              const char *format, ...);
/* libdw crashes where an allocation fails, so it is not called near a limit on memory. False
 * leaves a note. */
bool pc_object_has_room(struct pc_object *object);
/* To be freed. NULL if memory runs out. */
__attribute__((format(printf, 1, 2))) char *pc_formatted(const char *format, ...);
/* Formats the text that a look-up returns. NULL if memory runs out. */
__attribute__((format(printf, 2, 3))) const char *pc_symbols_answer(struct pc_symbols *symbols,
                                                                    const char *format, ...);

/* elf_file.c. Files are read, never mapped: one cut short under a mapping would raise SIGBUS. */
int pc_open_regular(const char *path, struct stat *status); /* a descriptor, or -1 and errno */
bool pc_elf_open(struct pc_elf_file *file, const char *path);
/* Closes the descriptor and keeps what was read. False if the file changed meanwhile. */
bool pc_elf_finish(struct pc_elf_file *file);
void pc_elf_close(struct pc_elf_file *file);
struct pc_build_id pc_elf_build_id(Elf *elf);
bool pc_build_id_equal(const struct pc_build_id *a, const struct pc_build_id *b);
void pc_build_id_text(const struct pc_build_id *id, char text[PC_BUILD_ID_TEXT]);
const char *pc_elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header); /* or "" */
Elf_Scn *pc_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* held.c */
/* Takes the descriptor, in place of any that the object holds. With no room, it is closed. */
void pc_hold(struct pc_object *object, int fd, const struct stat *status);
bool pc_held_path(const struct pc_object *object, char path[PC_HELD_PATH]);
void pc_release(struct pc_object *object);

/* mapped_file.c */
void pc_mapped_file_hold(struct pc_object *object);
bool pc_mapped_file_open(struct pc_elf_file *file, struct pc_object *object); /* or leaves a note */
enum pc_contents pc_mapped_file_contents(const struct pc_object *object);     /* of a memfd */

/* elsewhere.c */
/* A file in the object's folder of perf's cache, such as "/elf". False if it can have none. */
bool pc_cached_path(const struct pc_object *object, const char *file, char path[PATH_MAX]);
bool pc_cached_file_open(struct pc_elf_file *file, const struct pc_object *object);
/* The list of the very kernel that ran. False leaves a note. */
bool pc_kernel_symbols_path(struct pc_object *kernel, char path[PATH_MAX]);

/* jit_map.c */
void pc_jit_map_hold(struct pc_object *object);
int pc_jit_map_open(struct pc_object *object); /* a descriptor, or -1 and a note */

/* image.c */
bool pc_elf_open_object(struct pc_elf_file *file, struct pc_object *object);
bool pc_object_address(const struct pc_object *object, uint64_t offset, uint64_t *address);
bool pc_object_file_offset(const struct pc_object *object, uint64_t address, uint64_t *offset);

/* debug_file.c */
bool pc_debug_file_open(struct pc_elf_file *file, struct pc_object *object, Elf *stripped,
                        bool may_download);
/* The file that a .gnu_debugaltlink section names. */
bool pc_shared_debug_open(struct pc_elf_file *file, struct pc_object *object,
                          const struct pc_elf_file *referrer, const Elf_Data *link);
/* MiniDebugInfo: a compressed file inside the object, with the functions that it does not export.
 */
bool pc_mini_debug_open(struct pc_elf_file *file, struct pc_object *object, Elf *stripped);

/* dwarf_file.c */
/* Reads the sections named like ".debug_NAME", from the file that has the first of them. Only
 * those for source code are worth a download, or refer to a shared file. */
bool pc_dwarf_open(struct pc_dwarf *debug, struct pc_object *object, const char *const *names,
                   bool is_for_source);
void pc_dwarf_close(struct pc_dwarf *debug);

/* functions.c */
struct pc_function {
    const char *name; /* demangled, or like "libz.so.1+0x3a40"; lasts until the next look-up */
    uint64_t start;   /* an offset */
    bool named;
};
struct pc_function pc_object_function(struct pc_object *object, uint64_t offset);
void pc_functions_load(struct pc_object *object);

/* Each fills object->functions or object->stubs. */
void pc_load_elf_functions(struct pc_object *object);
void pc_load_stubs(struct pc_object *object, Elf *elf);
void pc_load_kernel_functions(struct pc_object *object);
void pc_load_jit_functions(struct pc_object *object);

/* demangle.c */
char *pc_demangled(const char *symbol); /* to be freed; NULL if it is neither C++ nor Rust */
bool pc_is_rust_symbol(const char *symbol);

/* namesakes.c. NULL unless the function there is local, and another has its name. */
const char *pc_namesake_label(struct pc_object *object, uint64_t address);

/* stubs.c */
bool pc_is_stub_section(const char *name);

/* process.c */
void pc_process_path(const struct pc_symbols *symbols, uint32_t pid, const char *name,
                     char path[PATH_MAX]);
/* The id by which a process knows itself, which differs in a container. */
uint32_t pc_process_inner_pid(const struct pc_symbols *symbols, uint32_t pid);
enum pc_root pc_process_root(const struct pc_symbols *symbols, uint32_t pid);
/* False if the process is gone. */
bool pc_process_start(const struct pc_symbols *symbols, uint32_t pid, int64_t *start);

/* frames.c */
void pc_frames_load(struct pc_object *object);
/* The last function start at or before an address, by the unwinding tables; or 0. */
uint64_t pc_frames_function_start(struct pc_object *object, uint64_t address);
bool pc_frames_cover(struct pc_object *object, uint64_t address);
Dwarf_Frame *pc_frames_find(struct pc_object *object, uint64_t address); /* to be freed */
void pc_frames_close(struct pc_frames *frames);

#endif
