#include "core/collector/spaces.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pc_space {
    size_t users, count, capacity;
    struct pc_mapping mappings[];
};

struct process {
    uint64_t pid;
    struct pc_space *space;
    uint64_t live_threads;
    char program[PC_THREAD_NAME_SIZE];
};

struct task {
    uint64_t tid;
    uint32_t thread;
    bool live;
};

void pc_spaces_init(struct pc_spaces *spaces)
{
    spaces->processes = PC_TABLE(sizeof(uint64_t), sizeof(struct process));
    spaces->tasks = PC_TABLE(sizeof(uint64_t), sizeof(struct task));
    spaces->threads = PC_TABLE(sizeof(uint64_t), sizeof(struct pc_thread));
}

static void leave_space(struct process *process)
{
    if (process->space && --process->space->users == 0)
        free(process->space);
    process->space = NULL;
}

void pc_spaces_free(struct pc_spaces *spaces)
{
    for (uint32_t number = 1; number <= spaces->processes.count; number++)
        leave_space(pc_table_item(&spaces->processes, number));
    pc_table_free(&spaces->processes);
    pc_table_free(&spaces->tasks);
    pc_table_free(&spaces->threads);
}

static void *find(const struct pc_table *table, uint64_t id)
{
    uint32_t number = pc_table_find(table, &id);
    return number ? pc_table_item(table, number) : NULL;
}

static void *intern(struct pc_table *table, uint64_t id)
{
    uint32_t number = pc_table_intern(table, &id);
    return number ? pc_table_item(table, number) : NULL;
}

/* The index of the first mapping that ends above the address. */
static size_t first_above(const struct pc_space *space, uint64_t address)
{
    size_t low = 0;
    size_t high = space->count;
    while (low < high) {
        size_t middle = low + ((high - low) / 2);
        if (space->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct pc_space *pc_spaces_find(const struct pc_spaces *spaces, uint32_t pid)
{
    const struct process *process = find(&spaces->processes, pid);
    return process ? process->space : NULL;
}

const struct pc_mapping *pc_space_mapping(const struct pc_space *space, uint64_t address)
{
    if (!space)
        return NULL;
    size_t index = first_above(space, address);
    bool inside = index < space->count && space->mappings[index].start <= address;
    return inside ? &space->mappings[index] : NULL;
}

/* A space of the process's own, with room for a mapping that splits another. */
static struct pc_space *writable_space(struct process *process)
{
    struct pc_space *old = process->space;
    size_t count = old ? old->count : 0;
    if (old && old->users == 1 && count + 2 <= old->capacity)
        return old;
    size_t capacity = (2 * count) + 8;
    struct pc_space *space = malloc(sizeof *space + (capacity * sizeof *space->mappings));
    if (!space)
        return NULL;
    *space = (struct pc_space){.users = 1, .count = count, .capacity = capacity};
    if (old)
        memcpy(space->mappings, old->mappings, count * sizeof *space->mappings);
    leave_space(process);
    process->space = space;
    return space;
}

bool pc_spaces_map(struct pc_spaces *spaces, uint32_t pid, struct pc_mapping mapping)
{
    if (mapping.end <= mapping.start)
        return true;
    struct process *process = intern(&spaces->processes, pid);
    struct pc_space *space = process ? writable_space(process) : NULL;
    if (!space)
        return false;
    struct pc_mapping *all = space->mappings;
    size_t first = first_above(space, mapping.start);
    size_t after = first;
    while (after < space->count && all[after].start < mapping.end)
        after++;

    struct pc_mapping pieces[3];
    size_t count = 0;
    if (first < after && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < after && all[after - 1].end > mapping.end) {
        pieces[count] = all[after - 1];
        pieces[count].offset += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    memmove(all + first + count, all + after, (space->count - after) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->count = space->count - (after - first) + count;
    return true;
}

static struct pc_thread *thread_of(const struct pc_spaces *spaces, uint32_t tid)
{
    const struct task *task = find(&spaces->tasks, tid);
    return task && task->thread ? pc_table_item(&spaces->threads, task->thread) : NULL;
}

static struct pc_thread *begin_thread(struct pc_spaces *spaces, uint32_t pid, uint32_t tid)
{
    struct process *process = intern(&spaces->processes, pid);
    struct task *task = intern(&spaces->tasks, tid);
    struct pc_thread *thread = intern(&spaces->threads, spaces->threads.count + 1);
    if (!process || !task || !thread)
        return NULL;
    thread->pid = pid;
    thread->tid = tid;
    memcpy(thread->program, process->program, sizeof thread->program);
    task->thread = spaces->threads.count;
    task->live = true;
    process->live_threads++;
    return thread;
}

/* Starts the process afresh, as a copy of another or of none. */
static bool begin_process(struct pc_spaces *spaces, uint32_t pid, const struct process *parent)
{
    struct process model = parent ? *parent : (struct process){0};
    struct pc_space *space = model.space;
    struct process *process = intern(&spaces->processes, pid);
    if (!process)
        return false;
    memcpy(process->program, model.program, sizeof process->program);
    if (process->space != space) {
        leave_space(process);
        process->space = space;
        if (space)
            space->users++;
    }
    process->live_threads = 0;
    return true;
}

uint32_t pc_spaces_thread(struct pc_spaces *spaces, uint32_t pid, uint32_t tid)
{
    struct pc_thread *thread = thread_of(spaces, tid);
    if (!thread || thread->pid != pid)
        thread = begin_thread(spaces, pid, tid);
    return thread ? (uint32_t)thread->serial : 0;
}

bool pc_spaces_name(struct pc_spaces *spaces, const struct pc_name_record *record)
{
    if (record->exec && !(begin_process(spaces, record->pid, NULL) &&
                          begin_thread(spaces, record->pid, record->tid)))
        return false;
    uint32_t number = pc_spaces_thread(spaces, record->pid, record->tid);
    if (!number)
        return false;
    struct pc_thread *thread = pc_table_item(&spaces->threads, number);
    (void)snprintf(thread->name, sizeof thread->name, "%s", record->name);
    struct process *process = find(&spaces->processes, record->pid);
    if ((!process->program[0] || record->may_be_exec) && record->tid == record->pid) {
        memcpy(process->program, thread->name, sizeof process->program);
        memcpy(thread->program, thread->name, sizeof thread->program);
    }
    return true;
}

bool pc_spaces_fork(struct pc_spaces *spaces, const struct pc_task_record *record)
{
    if (record->pid != record->parent_pid) {
        const struct process *parent = find(&spaces->processes, record->parent_pid);
        if (!begin_process(spaces, record->pid, parent))
            return false;
    }
    struct pc_thread *child = begin_thread(spaces, record->pid, record->tid);
    const struct pc_thread *parent = thread_of(spaces, record->parent_tid);
    if (child && parent)
        memmove(child->name, parent->name, sizeof child->name);
    return child != NULL;
}

/* The name stays: the kernel may yet be sampled as it takes the thread apart. */
void pc_spaces_exit(struct pc_spaces *spaces, const struct pc_task_record *record)
{
    struct task *task = find(&spaces->tasks, record->tid);
    struct process *process = find(&spaces->processes, record->pid);
    if (!task || !task->live || !process)
        return;
    task->live = false;
    if (--process->live_threads == 0)
        leave_space(process);
}

static bool keep_thread(struct pc_spaces *kept, struct pc_spaces *spaces,
                        const struct pc_thread *old)
{
    struct process *from = find(&spaces->processes, old->pid);
    struct pc_thread *thread = begin_thread(kept, old->pid, old->tid);
    struct process *to = find(&kept->processes, old->pid);
    if (!thread || !from || !to)
        return false;
    memcpy(thread->name, old->name, sizeof thread->name);
    memcpy(thread->program, old->program, sizeof thread->program);
    memcpy(to->program, from->program, sizeof to->program);
    to->space = to->space ? to->space : from->space;
    from->space = NULL;
    return true;
}

bool pc_spaces_forget_ended(struct pc_spaces *spaces)
{
    struct pc_spaces kept;
    pc_spaces_init(&kept);
    bool is_whole = true;
    for (uint32_t number = 1; is_whole && number <= spaces->tasks.count; number++) {
        const struct task *task = pc_table_item(&spaces->tasks, number);
        if (task->live)
            is_whole = keep_thread(&kept, spaces, pc_table_item(&spaces->threads, task->thread));
    }
    pc_spaces_free(spaces);
    *spaces = kept;
    return is_whole;
}
