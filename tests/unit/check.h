/* The C unit tests' harness. It prints the lines that tests/run counts. */
#ifndef TESTS_UNIT_CHECK_H
#define TESTS_UNIT_CHECK_H

#include <inttypes.h>
#include <stdio.h>

static int check_failures;

static inline void check_equal(uint64_t actual, uint64_t expected, const char *text, int line)
{
    if (actual != expected) {
        printf("    line %d: %s is %" PRIu64 ", expected %" PRIu64 "\n", line, text, actual,
               expected);
        check_failures++;
    }
}

static inline void check_run(void (*test)(void), const char *name)
{
    check_failures = 0;
    test();
    printf("%s %s\n", check_failures ? "FAIL" : "ok", name);
}

/* As t.need_machine, for a whole file. */
static inline void check_needs_machine(const char *name, const char *what)
{
    printf("skip %s\tneeds a machine with %s\tmachine\n", name, what);
}

#define CHECK_EQUAL(actual, expected)                                                              \
    check_equal((uint64_t)(actual), (uint64_t)(expected), #actual, __LINE__)
#define CHECK(condition) check_equal(!!(condition), 1, #condition, __LINE__)
#define RUN(test) check_run(test, #test)

#endif
