/* Ctrl-C, SIGTERM and SIGHUP end pcrun at once, except inside a catching section. There they set
 * a flag, so that a verb can stop early and report what it has. The flag is never cleared, and
 * main() ends by that signal. A signal repeated after a pause ends pcrun even inside a section.
 * For a workload that does not return, see core/job/guard.h. */
#ifndef PC_CORE_INTERRUPT_H
#define PC_CORE_INTERRUPT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern atomic_int pc_interrupt_signal;

/* The signal that was caught, or 0. */
static inline int pc_interrupted(void)
{
    return atomic_load_explicit(&pc_interrupt_signal, memory_order_relaxed);
}

/* Whether it came from the terminal, which sends it to commands as well. */
bool pc_interrupted_by_terminal(void);

/* Has the handler call this function when it catches the signal. */
void pc_interrupt_notify(void (*function)(void));

/* Sections nest, and belong to the main thread. */
void pc_interrupt_catch(void);
void pc_interrupt_release(void);
bool pc_interrupt_is_catching(void);

enum { PC_WAIT_MOST = 64, PC_WAIT_DEADLINE = -1, PC_WAIT_INTERRUPTED = -2 };

/* The index of the first readable descriptor, or why none is. `deadline` is on pc_now()'s clock. */
int pc_wait_readable(const int *fds, size_t count, uint64_t deadline, bool interruptible);

/* Does not return if a signal was caught: a shell stops its loop only for a child that died. */
void pc_interrupt_resend(void);

#endif
