/* The library's two ways in: preloaded into a command, or loaded by pcrun for a workload. */
#include "preload/allocator.h"
#include "preload/blocks.h"
#include "preload/exec.h"
#include "preload/host.h"
#include "preload/inspect.h"
#include "preload/live.h"
#include "preload/objects.h"
#include "preload/sample.h"

#include <errno.h>
#include <sys/wait.h>

/* AddressSanitizer would end its program for not being the first library. */
PC_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

__attribute__((constructor)) static void start(int count, char **arguments)
{
    (void)count;
    int error = errno;
    pc_find_allocator();
    if (pc_self.ticket != pc_process->ticket)
        pc_join();
    if (!pc_ledger || pc_ledger->is_sampled)
        pc_make_forks_wait();
    if (pc_is_preloaded && pc_ledger) {
        pc_inspect_malloc(pc_ledger);
        pc_inspect_files(pc_ledger, NULL);
        /* Exporting operator new would displace that of a library which is loaded later. */
        pc_find_operator_new();
        pc_redirect_find((const struct pc_hook *[]){pc_new_hooks, NULL}, false);
        pc_redirect_switch(true);
        pc_exec_arrive(arguments);
    }
    errno = error;
}

static unsigned redirections;
static struct pc_loads loads_seen;
static bool is_redirected_whole, has_all_places;

static bool loads_have_changed(void)
{
    struct pc_loads now = pc_loads();
    return now.added != loads_seen.added || now.removed != loads_seen.removed;
}

static void find_places(void)
{
    loads_seen = pc_loads();
    pc_find_operator_new();
    has_all_places = pc_redirect_find(
        (const struct pc_hook *[]){pc_malloc_hooks, pc_new_hooks, pc_exec_hooks, NULL}, true);
}

static void note_fork(void)
{
    pc_has_started_uncounted |= redirections > 0 && !pc_ledger;
}

static void switch_to_hooks(bool looks_again)
{
    if (redirections++ > 0)
        return;
    if (looks_again || loads_have_changed())
        find_places();
    is_redirected_whole = pc_redirect_switch(true) && has_all_places;
}

static void redirect(void)
{
    static bool hears_of_forks;
    hears_of_forks = hears_of_forks || pthread_atfork(note_fork, NULL, NULL) == 0;
    switch_to_hooks(true);
}

static void switch_back(bool looks_again)
{
    if (--redirections > 0)
        return;
    if (looks_again || loads_have_changed())
        find_places();
    pc_redirect_switch(false);
}

/* A set-up may have copied a hook's address into a variable. */
static void restore(void)
{
    switch_back(true);
}

static void inspect(struct pc_ledger *ledger, const char *path)
{
    if (!path)
        pc_inspect_malloc(ledger);
    else
        pc_inspect_files(ledger, path);
}

static bool has_uncounted_child(void)
{
    siginfo_t ignored;
    return pc_has_started_uncounted && waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void attach(struct pc_ledger *ledger)
{
    switch_to_hooks(false);
    if (!is_redirected_whole)
        pc_report(ledger, PC_HEAP_NO_ROOM, program_invocation_short_name);
    if (ledger->inherits && has_uncounted_child())
        pc_report(ledger, PC_HEAP_EARLY_CHILD, "");
    if (ledger->finds_peak) {
        pc_forget_blocks();
        pc_live_restart(ledger);
    }
    if (ledger->is_sampled)
        pc_sample_begin(ledger);
    pc_use_ledger(ledger);
}

static void detach(void)
{
    if (pc_ledger && pc_loads().added != loads_seen.added)
        pc_report(pc_ledger, PC_HEAP_LATE_LIBRARY, "");
    pc_use_ledger(NULL);
    switch_back(false);
}

static const struct pc_thread_counts *gate(bool is_open)
{
    if (pc_self.ticket != pc_process->ticket)
        pc_join();
    pc_self.is_open = is_open;
    pc_self.gate = &pc_self.is_open;
    return pc_self.counts;
}

PC_EXPORT const struct pc_heap_host pcrun_heap_host = {
    .redirect = redirect,
    .restore = restore,
    .inspect = inspect,
    .attach = attach,
    .detach = detach,
    .gate = gate,
};
