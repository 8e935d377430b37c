#include "preload/inspect.h"

#include "preload/allocator.h"
#include "preload/objects.h"
#include "preload/state.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { GO_BUILD_ID = 4, TRIAL_SECONDS = 5, TRIAL_ALIGNMENT = 64 };

static const char *const FORMS_OF_NEW[] = {
    "_Znwm",
    "_Znam",
    "_ZnwmRKSt9nothrow_t",
    "_ZnamRKSt9nothrow_t",
    "_ZnwmSt11align_val_t",
    "_ZnamSt11align_val_t",
    "_ZnwmSt11align_val_tRKSt9nothrow_t",
    "_ZnamSt11align_val_tRKSt9nothrow_t",
};

/* Of allocators that are linked in under names of their own. */
static const char *const OTHER_MALLOCS[] = {
    "mi_malloc", "je_malloc", "_rjem_malloc", "tc_malloc", "rpmalloc", "GC_malloc",
};

static const char *name_of(const struct dl_phdr_info *object)
{
    return *object->dlpi_name ? object->dlpi_name : program_invocation_short_name;
}

static int inspect_malloc(struct dl_phdr_info *object, size_t size, void *ledger)
{
    (void)size;
    if (pc_is_own_library(object) || !pc_definition(object, "malloc"))
        return 0;
    if (!pc_is_named(object, "libc.so"))
        pc_report(ledger, PC_HEAP_OWN_MALLOC, name_of(object));
    return 1;
}

void pc_inspect_malloc(struct pc_ledger *ledger)
{
    dl_iterate_phdr(inspect_malloc, ledger);
}

static bool has_own_new(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < COUNT(FORMS_OF_NEW); i++)
        if (pc_definition(object, FORMS_OF_NEW[i]))
            return !pc_is_cxx_library(object);
    return false;
}

/* In a child. Whether each call asks malloc for just what it was asked for. */
static bool new_is_counted(const struct dl_phdr_info *object)
{
    static const size_t sizes[] = {64, 64, 128, 4096, 64, 1 << 20};
    static const _Atomic bool is_open = true;
    static struct pc_thread_counts counts;
    static const char nothrow;
    pc_use_ledger(NULL);
    pc_self.ticket = pc_process->ticket;
    pc_self.gate = &is_open;
    pc_self.counts = &counts;
    for (size_t form = 0; form < COUNT(FORMS_OF_NEW); form++) {
        void *(*allocate)(size_t, uintptr_t, const void *) = NULL;
        *(void **)&allocate = pc_definition(object, FORMS_OF_NEW[form]);
        bool is_aligned = strstr(FORMS_OF_NEW[form], "align");
        for (size_t i = 0; allocate && i < COUNT(sizes); i++) {
            counts = (struct pc_thread_counts){0};
            allocate(sizes[i], is_aligned ? TRIAL_ALIGNMENT : (uintptr_t)&nothrow, &nothrow);
            if (counts.allocations != 1 || counts.bytes != sizes[i])
                return false;
        }
    }
    return true;
}

/* A program's own operator new may well call malloc, as that of a static C++ library does. Only
 * calling it tells, so that is done in a child which the program never hears of. */
static bool try_own_new(const struct dl_phdr_info *object)
{
    pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child == 0) {
        static const int fatal[] = {SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE};
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        for (size_t i = 0; i < COUNT(fatal); i++)
            signal(fatal[i], SIG_DFL);
        prctl(PR_SET_DUMPABLE, 0L);
        for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
            close(stream);
        alarm(TRIAL_SECONDS);
        _exit(new_is_counted(object) ? 0 : 1);
    }
    int status = 1;
    while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR) {
    }
    return status == 0;
}

struct text {
    const char *start;
    size_t size;
};

static bool has(struct text text, const char *part, size_t size)
{
    return text.start && memmem(text.start, text.size, part, size);
}

static bool mentions(struct text text, const char *part)
{
    return has(text, part, strlen(part));
}

static struct text part_of(struct text file, uint64_t offset, uint64_t size)
{
    bool is_inside = offset <= file.size && size <= file.size - offset;
    return is_inside ? (struct text){file.start + offset, size} : (struct text){0};
}

static struct text section(struct text file, const char *name)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.start;
    const Elf64_Shdr *all =
        (const Elf64_Shdr *)part_of(file, header->e_shoff, header->e_shnum * sizeof *all).start;
    if (!all || header->e_shstrndx >= header->e_shnum)
        return (struct text){0};
    struct text names =
        part_of(file, all[header->e_shstrndx].sh_offset, all[header->e_shstrndx].sh_size);
    for (size_t i = 0; i < header->e_shnum; i++) {
        struct text own = part_of(names, all[i].sh_name, strlen(name) + 1);
        if (has(own, name, own.size) && all[i].sh_type != SHT_NOBITS)
            return part_of(file, all[i].sh_offset, all[i].sh_size);
    }
    return (struct text){0};
}

/* Whether a function that is not exported is an allocator's. */
static bool hides_allocator(struct text file)
{
    struct text names = section(file, ".strtab"), table = section(file, ".symtab");
    const Elf64_Sym *symbols = (const Elf64_Sym *)table.start;
    if (!names.size || names.start[names.size - 1] != '\0')
        return false;
    for (size_t i = 0; i < table.size / sizeof *symbols; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF || symbols[i].st_name >= names.size ||
            ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC)
            continue;
        for (size_t other = 0; other < COUNT(OTHER_MALLOCS); other++)
            if (strcmp(names.start + symbols[i].st_name, OTHER_MALLOCS[other]) == 0)
                return true;
    }
    return false;
}

/* rustc's default allocator is __rdl_alloc and its like, which call the C library's. */
static bool has_rust_allocator(struct text file)
{
    struct text names = section(file, ".strtab"), imports = section(file, ".dynstr");
    if (mentions(names, "__rg_alloc"))
        return true;
    struct text constants =
        mentions(imports, "_Unwind_Backtrace") ? section(file, ".rodata") : (struct text){0};
    if (!mentions(constants, "RUST_BACKTRACE"))
        return false;
    /* The default's functions have no symbols if they are inlined, or in a stripped file. */
    return (mentions(names, "__rust_no_alloc_shim") && !mentions(names, "__rdl_") &&
            mentions(names, "__rust_dealloc")) ||
           !mentions(imports, "realloc") || mentions(constants, "<jemalloc>: ") ||
           mentions(constants, "mimalloc: ");
}

static enum pc_heap_obstacle obstacle_in_file(const char *path)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return PC_HEAP_CLEAR;
    void *mapped = fstat(descriptor, &status) == 0 && (size_t)status.st_size >= sizeof(Elf64_Ehdr)
                       ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                       : MAP_FAILED;
    close(descriptor);
    if (mapped == MAP_FAILED)
        return PC_HEAP_CLEAR;
    struct text file = {mapped, (size_t)status.st_size};
    enum pc_heap_obstacle found = section(file, ".go.buildinfo").start ? PC_HEAP_GO
                                  : has_rust_allocator(file)           ? PC_HEAP_RUST
                                  : hides_allocator(file)              ? PC_HEAP_OWN_MALLOC
                                                                       : PC_HEAP_CLEAR;
    munmap(mapped, file.size);
    return found;
}

static enum pc_heap_obstacle obstacle_in(const struct dl_phdr_info *object, bool is_alone)
{
    size_t size;
    if (pc_note(object, "Go", GO_BUILD_ID, &size))
        return PC_HEAP_GO;
    /* A workload's library may be given its own names first. */
    if (is_alone && pc_definition(object, "malloc"))
        return PC_HEAP_OWN_MALLOC;
    for (size_t i = 0; i < COUNT(OTHER_MALLOCS); i++)
        if (pc_definition(object, OTHER_MALLOCS[i]))
            return PC_HEAP_OWN_MALLOC;
    enum pc_heap_obstacle found = obstacle_in_file(pc_loaded_path(object));
    return !found && has_own_new(object) && !try_own_new(object) ? PC_HEAP_OWN_NEW : found;
}

struct inspection {
    struct pc_ledger *ledger;
    const struct stat *only;
};

static int inspect_file(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct inspection *inspection = context;
    const struct stat *only = inspection->only;
    struct stat status;
    if (only && (stat(pc_loaded_path(object), &status) != 0 || status.st_ino != only->st_ino ||
                 status.st_dev != only->st_dev))
        return 0;
    if (inspection->ledger->obstacle_state != PC_ENTRY_FREE || pc_is_own_library(object) ||
        pc_is_named(object, "libc.so") || pc_is_named(object, "ld-linux") ||
        pc_is_cxx_library(object))
        return 0;
    enum pc_heap_obstacle obstacle = obstacle_in(object, only != NULL);
    if (obstacle)
        pc_report(inspection->ledger, obstacle, name_of(object));
    return 0;
}

void pc_inspect_files(struct pc_ledger *ledger, const char *path)
{
    struct stat only;
    struct inspection inspection = {.ledger = ledger, .only = path ? &only : NULL};
    if (!path || stat(path, &only) == 0)
        dl_iterate_phdr(inspect_file, &inspection);
}

static int find_new(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    void **functions = found;
    for (size_t i = 0; pc_is_cxx_library(object) && pc_new_hooks[i].name; i++)
        functions[i] = functions[i] ? functions[i] : pc_definition(object, pc_new_hooks[i].name);
    return has_own_new(object);
}

void pc_find_operator_new(void)
{
    void *functions[COUNT(FORMS_OF_NEW)] = {0};
    bool is_replaced = dl_iterate_phdr(find_new, (void *)functions) != 0;
    for (size_t i = 0; pc_new_hooks[i].name; i++)
        *pc_new_hooks[i].next = is_replaced ? NULL : functions[i];
}
