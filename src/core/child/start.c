#include "core/child/start.h"
#include "core/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

struct pc_usage pc_usage_from(const struct rusage *usage)
{
    return (struct pc_usage){
        .user_time = nanoseconds(usage->ru_utime),
        .system_time = nanoseconds(usage->ru_stime),
        .context_switches = usage->ru_nvcsw + usage->ru_nivcsw,
    };
}

static _Noreturn void fail(struct pc_outcome *outcome, enum pc_command_word word, int error)
{
    outcome->failed_word = word;
    outcome->error = error;
    _exit(EXIT_FAILURE);
}

static bool redirect(char *const *paths, int fd)
{
    if (!*paths[fd])
        return true;
    /* Opened twice, each stream would overwrite the other. */
    if (fd == PC_STDERR && strcmp(paths[PC_STDERR], paths[PC_STDOUT]) == 0)
        return dup2(STDOUT_FILENO, fd) >= 0;
    int mode = fd == PC_STDIN ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
    int opened = open(paths[fd], mode | O_CLOEXEC, 0666);
    return opened >= 0 && dup2(opened, fd) >= 0;
}

static int execute(const char *path, char *const *arguments, struct pc_outcome *outcome)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    outcome->usage = pc_usage_from(&usage);
    outcome->started = pc_now();
    execv(path, arguments);
    return errno;
}

/* Not execvp, whose search would be timed, and which hands what it cannot run to a shell. */
static int search_and_execute(char *const *arguments, struct pc_outcome *outcome)
{
    if (strchr(arguments[0], '/'))
        return execute(arguments[0], arguments, outcome);

    const char *folders = getenv("PATH");
    int verdict = ENOENT;
    for (const char *folder = folders ? folders : _PATH_DEFPATH;; folder++) {
        char path[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        int size =
            snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", *arguments);
        if (size < (int)sizeof path && access(path, F_OK) == 0) {
            verdict = execute(path, arguments, outcome);
            if (verdict != EACCES && verdict != ENOENT)
                return verdict;
        }
        folder += length;
        if (!*folder)
            return verdict;
    }
}

static char *next_word(char **text)
{
    char *word = *text;
    *text += strlen(word) + 1;
    return word;
}

void pc_start_command(const struct pc_request *request, char *text, struct pc_outcome *outcome)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    const char *end = text + request->command.text_size;
    char *paths[PC_PROGRAM];
    for (int word = 0; word < PC_PROGRAM; word++)
        paths[word] = next_word(&text);
    char **arguments = calloc(request->command.argument_count + 1, sizeof *arguments);
    if (!arguments)
        fail(outcome, PC_PROGRAM, ENOMEM);
    arguments[0] = next_word(&text);
    for (size_t i = 1; i < request->command.argument_count; i++)
        arguments[i] = next_word(&text);
    while (text < end) {
        char *change = next_word(&text);
        if ((strchr(change, '=') ? putenv(change) : unsetenv(change)) != 0)
            fail(outcome, PC_PROGRAM, errno);
    }

    for (int fd = PC_STDIN; fd <= PC_STDERR; fd++)
        if (!redirect(paths, fd))
            fail(outcome, (enum pc_command_word)fd, errno);
    if (*paths[PC_FOLDER] && chdir(paths[PC_FOLDER]) != 0)
        fail(outcome, PC_FOLDER, errno);
    fail(outcome, PC_PROGRAM, search_and_execute(arguments, outcome));
}
