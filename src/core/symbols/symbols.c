/* The set of objects, each known once. */
#include "core/symbols/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <time.h>

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return pc_nanoseconds(time);
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

struct pc_symbols *pc_symbols_new(const struct pc_symbols_options *options)
{
    struct pc_symbols *symbols = calloc(1, sizeof *symbols);
    char *root = strdup(options->root ? options->root : "");
    if (!symbols || !root || pc_elfutils_load()) {
        free(symbols);
        free(root);
        return NULL;
    }
    symbols->root = root;
    symbols->is_of_a_recording = options->recording != NULL;
    if (options->recording)
        symbols->recording = *options->recording;
    symbols->debuginfod = options->debuginfod;
    symbols->is_memory_limited = is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
    symbols->created = now(CLOCK_REALTIME);
    return symbols;
}

static void free_objects(struct pc_object *object)
{
    while (object) {
        struct pc_object *next = object->next;
        pc_release(object);
        pc_frames_close(&object->frames);
        pc_origins_free(object);
        pc_units_free(object);
        pc_ranges_clear(&object->functions);
        pc_ranges_clear(&object->stubs);
        pc_ranges_clear(&object->files);
        pc_ranges_clear(&object->namesakes);
        free(object->segments);
        free(object->note);
        free(object->path);
        free(object);
        object = next;
    }
}

struct pc_symbols *pc_symbols_share(struct pc_symbols *symbols)
{
    symbols->other_owners++;
    return symbols;
}

void pc_symbols_free(struct pc_symbols *symbols)
{
    if (!symbols || symbols->other_owners-- > 0)
        return;
    for (size_t i = 0; i < PC_OBJECT_BUCKETS; i++)
        free_objects(symbols->buckets[i]);
    free_objects(symbols->kernel);
    free(symbols->rules);
    free(symbols->answer);
    free(symbols->frames);
    free(symbols->root);
    free(symbols);
}

static struct pc_object *new_object(const struct pc_object *model, const char *path)
{
    struct pc_object *object = malloc(sizeof *object);
    char *copy = strdup(path);
    if (!object || !copy) {
        free(object);
        free(copy);
        return NULL;
    }
    const char *slash = strrchr(copy, '/');
    *object = *model;
    object->path = copy;
    object->name = slash ? slash + 1 : copy;
    return object;
}

struct pc_object *pc_symbols_kernel(struct pc_symbols *symbols)
{
    if (!symbols->kernel)
        symbols->kernel = new_object(
            &(struct pc_object){.symbols = symbols, .kind = PC_OBJECT_KERNEL}, "[kernel]");
    return symbols->kernel;
}

void pc_symbols_place_kernel(struct pc_symbols *symbols, const char *landmark, uint64_t address,
                             const uint8_t *build_id, size_t size)
{
    struct pc_object *kernel = pc_symbols_kernel(symbols);
    if (!kernel)
        return;
    snprintf(symbols->landmark, sizeof symbols->landmark, "%s", landmark);
    kernel->start = address;
    kernel->build_id.size = size <= PC_BUILD_ID_MOST ? size : 0;
    if (kernel->build_id.size)
        memcpy(kernel->build_id.bytes, build_id, size);
}

static enum pc_object_kind kind_of(const char *path)
{
    static const char *const ANONYMOUS[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                            "[anon",  "[heap]",    "[stack"};
    if (strcmp(path, "[vdso]") == 0)
        return PC_OBJECT_VDSO;
    for (size_t i = 0; i < sizeof ANONYMOUS / sizeof *ANONYMOUS; i++)
        if (strncmp(path, ANONYMOUS[i], strlen(ANONYMOUS[i])) == 0)
            return PC_OBJECT_JIT;
    return *path ? PC_OBJECT_FILE : PC_OBJECT_JIT;
}

static void copy_path(char path[PATH_MAX], const char *given)
{
    static const char DELETED[] = " (deleted)";
    size_t length = strnlen(given, PATH_MAX - 1), mark = sizeof DELETED - 1;
    if (length > mark && strcmp(given + length - mark, DELETED) == 0)
        length -= mark;
    memcpy(path, given, length);
    path[length] = '\0';
}

static int64_t time_of_mapping(const struct pc_symbols *symbols,
                               const struct pc_object_identity *identity, enum pc_object_kind kind)
{
    const struct pc_recording *recording = &symbols->recording;
    int64_t time = now(CLOCK_REALTIME), uptime = now(CLOCK_MONOTONIC) + recording->clock_lead;
    bool is_of_this_boot = identity->mapped_at < (uint64_t)uptime;
    int64_t then = is_of_this_boot ? time - uptime + (int64_t)identity->mapped_at : time;
    if (!symbols->is_of_a_recording)
        return identity->mapped_at ? then : time;
    /* perf's clock is not kept in step with the others, so the doubt grows with the age. */
    static const int64_t UNKNOWN_LEAD = 5000000000, TICKS = 20000000, PARTS = 2000;
    int64_t doubt = (recording->knows_clock ? TICKS : UNKNOWN_LEAD) + (time - then) / PARTS;
    /* A JIT's map must be younger than this, and any other file older. */
    if (kind == PC_OBJECT_JIT)
        return then - doubt;
    bool is_known = identity->mapped_at && then + doubt < recording->ended_at;
    return is_known ? then + doubt : recording->ended_at;
}

static struct pc_object describe(struct pc_symbols *symbols,
                                 const struct pc_object_identity *identity)
{
    struct pc_object object = {.symbols = symbols,
                               .kind = kind_of(identity->path),
                               .pid = identity->pid,
                               .start = identity->start,
                               .end = identity->end};
    object.mapped_at = time_of_mapping(symbols, identity, object.kind);
    bool has_one_vdso = object.kind == PC_OBJECT_VDSO && !symbols->is_of_a_recording;
    if (object.kind == PC_OBJECT_JIT || has_one_vdso)
        return object;
    if (identity->build_id_size && identity->build_id_size <= PC_BUILD_ID_MOST) {
        object.build_id.size = identity->build_id_size;
        memcpy(object.build_id.bytes, identity->build_id, identity->build_id_size);
    } else {
        object.device = makedev(identity->major, identity->minor);
        object.inode = identity->inode;
        object.generation = identity->generation;
    }
    return object;
}

/* An inode outlives its contents: cp writes over them, and a freed number is soon used again. */
static bool rewritten_between(const struct pc_object *old, const struct pc_object *fresh)
{
    struct stat status;
    if (old->build_id.size || stat(old->path, &status) != 0)
        return false;
    int64_t changed = pc_nanoseconds(status.st_ctim);
    return (changed > old->mapped_at) != (changed > fresh->mapped_at);
}

static bool is_same(const struct pc_object *old, const struct pc_object *fresh, const char *path)
{
    if (old->kind != fresh->kind || strcmp(old->path, path) != 0)
        return false;
    if (old->kind != PC_OBJECT_FILE)
        return old->kind == PC_OBJECT_VDSO || old->pid == fresh->pid;
    return pc_build_id_equal(&old->build_id, &fresh->build_id) && old->device == fresh->device &&
           old->inode == fresh->inode && !rewritten_between(old, fresh);
}

static size_t bucket_of(const struct pc_object *object, const char *path)
{
    size_t hash = object->kind == PC_OBJECT_JIT ? object->pid : object->inode;
    for (; *path; path++)
        hash = hash * 31 + (unsigned char)*path;
    return (hash + object->build_id.bytes[0]) % PC_OBJECT_BUCKETS;
}

static struct pc_object *find(const struct pc_object *model, const char *path)
{
    struct pc_object *old = model->symbols->buckets[bucket_of(model, path)];
    while (old && !is_same(old, model, path))
        old = old->next;
    return old;
}

/* A memfd may hold an ELF file or a JIT's code. One that cannot be read keeps its own name, and
 * gets a JIT's names if there are any. */
static void classify_memfd(struct pc_object *model, char *path)
{
    uint64_t *known = &model->symbols->jit_memfds[model->inode % PC_REMEMBERED];
    if (model->build_id.size || find(model, path))
        return;
    model->kind = PC_OBJECT_JIT;
    model->path = path;
    enum pc_contents contents = PC_CONTENTS_UNKNOWN;
    if (*known && *known == model->inode)
        contents = PC_CONTENTS_OTHER;
    else if (!find(model, path))
        contents = pc_mapped_file_contents(model);

    if (contents == PC_CONTENTS_ELF) {
        model->kind = PC_OBJECT_FILE;
    } else if (contents == PC_CONTENTS_OTHER) {
        *known = model->inode;
        copy_path(path, "[jit]");
    }
}

static struct pc_object *add(struct pc_object *model, const char *path)
{
    struct pc_symbols *symbols = model->symbols;
    if (model->kind == PC_OBJECT_JIT) {
        model->inner_pid = pc_process_inner_pid(symbols, model->pid);
        if (!pc_process_start(symbols, model->pid, &model->mapped_at) &&
            symbols->created < model->mapped_at && !symbols->is_of_a_recording)
            model->mapped_at = symbols->created;
    }
    struct pc_object **bucket = &symbols->buckets[bucket_of(model, path)];
    model->next = *bucket;
    struct pc_object *object = new_object(model, path);
    if (object)
        *bucket = object;
    return object;
}

struct pc_object *pc_symbols_object(struct pc_symbols *symbols,
                                    const struct pc_object_identity *identity)
{
    struct pc_object model = describe(symbols, identity);
    char path[PATH_MAX];
    copy_path(path, model.kind == PC_OBJECT_JIT ? "[jit]" : identity->path);
    if (pc_is_memfd(path))
        classify_memfd(&model, path);

    struct pc_object *old = find(&model, path), *object = old ? old : add(&model, path);
    if (object && object->kind == PC_OBJECT_JIT && !old)
        pc_jit_map_hold(object);
    if (object && object->kind == PC_OBJECT_FILE) {
        object->pid = model.pid;
        object->start = model.start;
        object->end = model.end;
        pc_mapped_file_hold(object);
    }
    return object;
}

void pc_object_sampled(struct pc_object *object)
{
    uint64_t before = object->samples++;
    if (before == 0) {
        object->next_unread = object->symbols->unread;
        object->symbols->unread = object;
    }
    /* A JIT may begin its map at any time, so it is looked for ever less often. */
    if (object->kind == PC_OBJECT_JIT && (before & object->samples) == 0)
        pc_jit_map_hold(object);
}
