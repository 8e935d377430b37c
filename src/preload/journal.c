#include "preload/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

uint32_t pc_journal_reserve(struct pc_ledger *ledger, size_t size)
{
    size_t words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    uint64_t start = 1 + atomic_fetch_add(&pc_ledger_profile(ledger)->journal_used, words);
    if (start + words <= ledger->journal_words)
        return (uint32_t)start;
    pc_report(ledger, PC_HEAP_NO_ROOM, program_invocation_short_name);
    return 0;
}

void pc_journal_push(_Atomic uint32_t *head, uint32_t record, uint32_t *link)
{
    uint32_t rest = *head;
    do
        *link = rest;
    while (!atomic_compare_exchange_weak(head, &rest, record));
}

static void publish(struct pc_ledger *ledger, uint32_t number, enum pc_journal_kind kind)
{
    struct pc_journal_record *record = pc_journal_at(ledger, number);
    record->kind = kind;
    record->pid = (uint32_t)getpid();
    record->tid = (uint32_t)gettid();
    prctl(PR_GET_NAME, record->name);
    if (kind == PC_JOURNAL_PROCESS && record->tid != record->pid)
        strncpy(record->name, program_invocation_short_name, sizeof record->name - 1);
    pc_journal_push(&pc_ledger_profile(ledger)->newest_record, number, &record->older);
}

static void add_process(struct pc_ledger *ledger)
{
    while (atomic_flag_test_and_set(&pc_process->is_joining))
        sched_yield();
    uint32_t record = pc_process->is_in_journal
                          ? 0
                          : pc_journal_reserve(ledger, sizeof(struct pc_journal_record));
    if (record)
        publish(ledger, record, PC_JOURNAL_PROCESS);
    pc_process->is_in_journal = true;
    atomic_flag_clear(&pc_process->is_joining);
}

void pc_journal_publish(struct pc_ledger *ledger, uint32_t record, enum pc_journal_kind kind)
{
    if (!pc_process->is_in_journal)
        add_process(ledger);
    publish(ledger, record, kind);
}

/* As the kernel would name it. realpath may allocate. */
static void identify(const char *given, char *found, struct stat *status)
{
    int file = open(given, O_PATH | O_CLOEXEC);
    char open_file[32];
    snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", file);
    ssize_t length =
        file >= 0 && fstat(file, status) == 0 ? readlink(open_file, found, PATH_MAX - 1) : 0;
    if (length > 0)
        found[length] = '\0';
    else
        snprintf(found, PATH_MAX, "%s", given);
    if (file >= 0)
        close(file);
}

void pc_journal_add_mapping(struct pc_ledger *ledger, const struct dl_phdr_info *object,
                            const Elf64_Phdr *segment)
{
    /* The loader's lock is held, and a thread's stack may be small. */
    static char path[PATH_MAX];
    struct stat status = {0};
    if (pc_span_has(pc_loaded_span(object), getauxval(AT_SYSINFO_EHDR)))
        snprintf(path, sizeof path, "[vdso]");
    else
        identify(pc_loaded_path(object), path, &status);
    uint32_t record =
        pc_journal_reserve(ledger, sizeof(struct pc_journal_mapping) + strlen(path) + 1);
    if (!record)
        return;
    struct pc_journal_mapping *mapping = pc_journal_at(ledger, record);
    mapping->start = object->dlpi_addr + segment->p_vaddr;
    mapping->size = segment->p_memsz;
    mapping->offset = segment->p_offset;
    mapping->inode = status.st_ino;
    mapping->device = status.st_dev;
    mapping->time = pc_time();
    size_t size;
    const void *build_id = pc_note(object, "GNU", NT_GNU_BUILD_ID, &size);
    if (build_id && size <= sizeof mapping->build_id) {
        memcpy(mapping->build_id, build_id, size);
        mapping->build_id_size = (uint32_t)size;
    }
    memcpy(mapping->path, path, strlen(path) + 1);
    pc_journal_publish(ledger, record, PC_JOURNAL_MAPPING);
}
