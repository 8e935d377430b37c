/* Two functions that take three quarters and a quarter of the cycles, and one that is suspended. */
#include <pcrun/workload.h>

#define LOOP(name)                                                                                 \
    __attribute__((noinline, aligned(64))) void name(long turns)                                   \
    {                                                                                              \
        for (long i = 0; i < turns; i++)                                                           \
            __asm__ volatile("" : "+r"(i));                                                        \
    }

LOOP(longer)
LOOP(shorter)
LOOP(hidden)

PCRUN_WORKLOAD(phases, ctx, n)
{
    while (n--) {
        longer(3000000);
        PCRUN_SUSPEND (ctx) {
            hidden(2000000);
        }
        shorter(1000000);
        PCRUN_KEEP(n);
    }
}
