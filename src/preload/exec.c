/* Nothing here may allocate, or leave anything changed: it may run in the child of a vfork. */
#include "preload/exec.h"

#include "preload/state.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

typedef int spawn_function(pid_t *, const char *, const posix_spawn_file_actions_t *,
                           const posix_spawnattr_t *, char *const[], char *const[]);

static struct {
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*execveat)(int, const char *, char *const[], char *const[], int);
    int (*fexecve)(int, char *const[], char *const[]);
    spawn_function *posix_spawn, *posix_spawnp;
    int (*system)(const char *);
    FILE *(*popen)(const char *, const char *);
    void *execv, *execvp, *execl, *execlp, *execle; /* only to be redirected from */
} next;

bool pc_has_started_uncounted;

void pc_find_exec(void)
{
    static _Atomic bool is_found;
    if (is_found)
        return;
    for (const struct pc_hook *hook = pc_exec_hooks; hook->name; hook++)
        *hook->next = dlsym(RTLD_NEXT, hook->name);
    is_found = true;
}

static void announce(struct pc_ledger *ledger, const char *name)
{
    for (uint32_t i = 0; i < PC_LEDGER_EXECS; i++) {
        struct pc_exec *exec = &ledger->execs[i];
        int state = PC_ENTRY_FREE;
        if (!atomic_compare_exchange_strong(&exec->state, &state, PC_ENTRY_CLAIMED))
            continue;
        exec->time = pc_time();
        strncpy(exec->name, name, sizeof exec->name - 1);
        uint32_t count = ledger->exec_count;
        while (count <= i && !atomic_compare_exchange_weak(&ledger->exec_count, &count, i + 1)) {
        }
        exec->state = PC_ENTRY_READY;
        return;
    }
    pc_report(ledger, PC_HEAP_NOT_LOADED, ledger->execs[0].name);
}

/* Any announcement of the name will do. While one search goes on, others can take those ahead of
 * it and leave theirs behind it, hence the further tries. */
static bool withdraw(struct pc_ledger *ledger, const char *name)
{
    for (int tries = 0; tries < 4; tries++) {
        for (struct pc_exec *exec = ledger->execs; exec < ledger->execs + ledger->exec_count;
             exec++) {
            int state = PC_ENTRY_READY;
            if (exec->state != state || strncmp(exec->name, name, sizeof exec->name - 1) != 0 ||
                !atomic_compare_exchange_strong(&exec->state, &state, PC_ENTRY_CLAIMED))
                continue;
            bool is_same = strncmp(exec->name, name, sizeof exec->name - 1) == 0;
            exec->state = is_same ? PC_ENTRY_FREE : PC_ENTRY_READY;
            if (is_same)
                return true;
        }
    }
    return false;
}

void pc_exec_arrive(char **arguments)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    /* execvp hands a script with no #! line to the shell. */
    if (path && !withdraw(pc_ledger, basename(path)) && strcmp(path, _PATH_BSHELL) == 0 &&
        arguments[0] && arguments[1])
        withdraw(pc_ledger, basename(arguments[1]));
}

/* One way to start a program. */
struct start {
    enum { EXECVE, EXECVPE, EXECVEAT, FEXECVE, SPAWN, SPAWNP, SYSTEM, POPEN } kind;
    const char *path;
    char *const *arguments;
    int descriptor, flags;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    const char *line, *mode;
    FILE *stream;
    int result;
};

/* These two take no environment. Nearly always, the process's own is already right. */
static bool start_shell(struct start *start, char *const *environment)
{
    char **own = environ;
    if (environment != own)
        environ = (char **)environment;
    if (start->kind == SYSTEM)
        start->result = next.system(start->line);
    else
        start->stream = next.popen(start->line, start->mode);
    if (environment != own && environ == environment)
        environ = own;
    return start->kind == SYSTEM ? start->result != -1 : start->stream != NULL;
}

/* Returns whether the program was started, if it returns. */
static bool start_with(struct start *start, char *const *environment)
{
    char *const *arguments = start->arguments;
    switch (start->kind) {
    case EXECVE:
        start->result = next.execve(start->path, arguments, environment);
        return false;
    case EXECVPE:
        start->result = next.execvpe(start->path, arguments, environment);
        return false;
    case EXECVEAT:
        start->result =
            next.execveat(start->descriptor, start->path, arguments, environment, start->flags);
        return false;
    case FEXECVE:
        start->result = next.fexecve(start->descriptor, arguments, environment);
        return false;
    case SPAWN:
    case SPAWNP:
        start->result = (start->kind == SPAWN ? next.posix_spawn : next.posix_spawnp)(
            start->pid, start->path, start->actions, start->attributes, arguments, environment);
        return start->result == 0;
    default:
        return start_shell(start, environment);
    }
}

static bool is_preload(const char *variable)
{
    return strncmp(variable, PRELOAD, strlen(PRELOAD)) == 0;
}

/* Starts it with the library first in LD_PRELOAD, or else not in it at all. */
static bool start_preloading(struct start *start, char *const *environment, const char *library,
                             bool is_wanted)
{
    size_t count = 0, length = strlen(library);
    const char *others = "";
    for (; environment && environment[count]; count++)
        others = is_preload(environment[count]) ? environment[count] + strlen(PRELOAD) : others;
    const char *own = strstr(others, library);
    own = own && strchr(": ", own[length]) ? own : NULL;
    if (!own == !is_wanted)
        return start_with(start, environment);

    char preload[sizeof PRELOAD + length + 1 + strlen(others)];
    char *end = stpcpy(preload, PRELOAD);
    if (own)
        stpcpy(mempcpy(end, others, (size_t)(own - others)), own + length + (own[length] != '\0'));
    else
        stpcpy(stpcpy(stpcpy(end, library), *others ? ":" : ""), others);
    char *changed[count + 2], **last = changed;
    for (size_t i = 0; i < count; i++)
        if (!is_preload(environment[i]))
            *last++ = environment[i];
    *last++ = *end ? preload : NULL;
    *last = NULL;
    return start_with(start, changed);
}

static int start_counted(struct start *start, char *const *environment)
{
    pc_find_exec();
    if (!pc_first_pid)
        pc_join();
    struct pc_ledger *ledger = pc_ledger;
    pc_has_started_uncounted |= !ledger;
    if (!ledger) {
        start_with(start, environment);
        return start->result;
    }

    char number[16];
    snprintf(number, sizeof number, "%d", start->descriptor);
    const char *name = *start->path ? basename(start->path) : number;
    bool is_same_process = start->kind < SPAWN && getpid() == pc_first_pid;
    bool is_counted = ledger->inherits || is_same_process;
    if (is_counted)
        announce(ledger, name);
    /* pcrun keeps the file open for what was announced before it ended the count. If the loader
     * could not open it, it would complain to the program's user. */
    bool is_wanted = is_counted && !ledger->is_over && geteuid() == ledger->user &&
                     faccessat(AT_FDCWD, ledger->path, R_OK | W_OK, AT_EACCESS) == 0;
    if (is_counted && ledger->is_over) {
        withdraw(ledger, name);
        is_counted = false;
    }
    if (!start_preloading(start, environment, ledger->path, is_wanted) && is_counted)
        withdraw(ledger, name);
    return start->result;
}

PC_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return start_counted(&(struct start){EXECVE, path, argv, .result = -1}, envp);
}

PC_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return start_counted(&(struct start){EXECVPE, file, argv, .result = -1}, envp);
}

PC_EXPORT int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

PC_EXPORT int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

PC_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    return start_counted(&(struct start){FEXECVE, "", argv, .descriptor = fd}, envp);
}

#if __GLIBC_PREREQ(2, 34)
PC_EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    return start_counted(&(struct start){EXECVEAT, path, argv, .descriptor = fd, .flags = flags},
                         envp);
}
#endif

static int exec_list(struct start start, const char *first, va_list rest, bool has_environment)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    start.arguments = arguments;
    return start_counted(&start, has_environment ? va_arg(rest, char *const *) : environ);
}

PC_EXPORT int execl(const char *path, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list((struct start){.kind = EXECVE, .path = path}, arg, rest, false);
    va_end(rest);
    return result;
}

PC_EXPORT int execle(const char *path, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list((struct start){.kind = EXECVE, .path = path}, arg, rest, true);
    va_end(rest);
    return result;
}

PC_EXPORT int execlp(const char *file, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list((struct start){.kind = EXECVPE, .path = file}, arg, rest, false);
    va_end(rest);
    return result;
}

PC_EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return start_counted(
        &(struct start){SPAWN, path, argv, .pid = pid, .actions = actions, .attributes = attrp},
        envp);
}

PC_EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                           const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return start_counted(
        &(struct start){SPAWNP, file, argv, .pid = pid, .actions = actions, .attributes = attrp},
        envp);
}

PC_EXPORT int system(const char *command)
{
    return start_counted(&(struct start){SYSTEM, _PATH_BSHELL, .line = command}, environ);
}

PC_EXPORT FILE *popen(const char *command, const char *modes)
{
    struct start start = {POPEN, _PATH_BSHELL, .line = command, .mode = modes};
    start_counted(&start, environ);
    return start.stream;
}

/* NOLINTBEGIN(cert-env33-c): these are named, not called */
const struct pc_hook pc_exec_hooks[] = {
    PC_HOOK(execve),       PC_HOOK(execvpe), PC_HOOK(fexecve), PC_HOOK(posix_spawn),
    PC_HOOK(posix_spawnp), PC_HOOK(system),  PC_HOOK(popen),   PC_HOOK(execv),
    PC_HOOK(execvp),       PC_HOOK(execl),   PC_HOOK(execlp),  PC_HOOK(execle),
#if __GLIBC_PREREQ(2, 34)
    PC_HOOK(execveat),
#endif
    {NULL, NULL, NULL},
};
/* NOLINTEND(cert-env33-c) */
