/* The code that calls workloads lies together, so that their stacks can start below it. */
#ifndef PC_CORE_RUNNER_H
#define PC_CORE_RUNNER_H

#define PC_RUNNER __attribute__((section("pc_runner"), noinline))

/* The linker defines these for a section with such a name. */
extern const char pc_runner_start[] __asm__("__start_pc_runner")
    __attribute__((visibility("hidden")));
extern const char pc_runner_end[] __asm__("__stop_pc_runner") __attribute__((visibility("hidden")));

#endif
