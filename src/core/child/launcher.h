/* Commands are started by a launcher: pcrun executed afresh, before it has grown. A child's peak
 * memory starts at its parent's size, so a child of the script would report the script's.
 * A launcher runs one command at a time, any number of times: hold, release, collect. */
#ifndef PC_CORE_CHILD_LAUNCHER_H
#define PC_CORE_CHILD_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A command's text is NUL-terminated words: these four, where empty means "as pcrun's", then the
 * arguments, then changes to the environment, each NAME=VALUE or a NAME to remove. */
enum pc_command_word { PC_STDIN, PC_STDOUT, PC_STDERR, PC_FOLDER, PC_PROGRAM };

struct pc_command {
    size_t text_size;
    size_t argument_count; /* with the program */
    uint64_t timeout;      /* nanoseconds from release, or 0 */
};

/* From exec to exit, with the descendants that the command waited for. Times are nanoseconds. */
struct pc_usage {
    int64_t user_time, system_time, context_switches;
};

struct pc_outcome {
    int status; /* as wait4 gives it */
    int error;  /* not 0 if the program never started; failed_word says what was at fault */
    enum pc_command_word failed_word;
    bool is_running; /* it only confirms the start, and the real outcome is still to come */
    bool timed_out;
    bool left_running; /* descendants outlived it */
    uint64_t started, ended;
    int64_t max_rss; /* bytes */
    struct pc_usage usage;
};

struct pc_launcher {
    pid_t pid; /* 0 when closed */
    pid_t owner;
    int socket; /* readable when an outcome can be collected */
};

/* Each returns 0 or an errno value; EPIPE means that the launcher has died. */
int pc_launcher_open(struct pc_launcher *launcher);

/* Forks a child that waits short of exec, on the CPUs that the caller may use. */
int pc_launcher_hold(struct pc_launcher *launcher, const struct pc_command *command,
                     const char *text, pid_t *child);
int pc_launcher_release(struct pc_launcher *launcher);

/* Asks to be told when a released command has got through exec. If it never does, or has ended
 * already, its outcome is the only answer. */
int pc_launcher_confirm(struct pc_launcher *launcher);

/* Ends the command and all its descendants: by `signal` (0 if they have had one already), then
 * SIGTERM, then SIGKILL, with time to tidy up after each. The outcome is still to be collected. */
int pc_launcher_stop(struct pc_launcher *launcher, int signal);
int pc_launcher_collect(struct pc_launcher *launcher, struct pc_outcome *outcome);

/* Stops a running command. What finished commands left running is spared, unless pcrun has been
 * interrupted. */
void pc_launcher_close(struct pc_launcher *launcher);

/* Does not return if this process was started as a launcher. */
void pc_launcher_enter(int argc, char **argv);

#endif
