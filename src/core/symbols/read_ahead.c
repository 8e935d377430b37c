/* Reads the sampled objects side by side. The kernel takes about as long to list its symbols as
 * the C library's debug file takes to inflate. */
#include "core/symbols/source.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

enum { MOST_HELPERS = 3 };

/* Each object is read by one thread, and reading changes nothing outside it. */
static void *read_objects(void *argument)
{
    struct pc_object **next = argument;
    for (struct pc_object *object = __atomic_load_n(next, __ATOMIC_SEQ_CST); object;)
        if (__atomic_compare_exchange_n(next, &object, object->next_unread, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
            pc_functions_load(object);
            pc_units_load(object);
            object = __atomic_load_n(next, __ATOMIC_SEQ_CST);
        }
    return NULL;
}

static size_t helpers_for(const struct pc_symbols *symbols)
{
    cpu_set_t cpus;
    if (symbols->is_memory_limited || symbols->debuginfod ||
        sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return 0;
    size_t count = 0, most = (size_t)CPU_COUNT(&cpus) - 1;
    for (const struct pc_object *object = symbols->unread;
         object && object->next_unread && count < most && count < MOST_HELPERS;
         object = object->next_unread)
        count++;
    return count;
}

void pc_symbols_read_sampled(struct pc_symbols *symbols)
{
    pthread_t helpers[MOST_HELPERS];
    size_t count = 0, wanted = helpers_for(symbols);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (count < wanted &&
           pthread_create(&helpers[count], NULL, read_objects, (void *)&symbols->unread) == 0)
        count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    read_objects((void *)&symbols->unread);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
}
