/* Waits, calls and reads whose amounts are known. The first argument says which. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function, its arguments and its frame. */
#ifdef __clang__
#define WHOLE __attribute__((noinline, disable_tail_calls))
#else
#define WHOLE __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t is_held;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (time.tv_sec * 1000000000L) + time.tv_nsec;
}

WHOLE void one_long_sleep(void)
{
    usleep(900000);
}

WHOLE void many_short_sleeps(void)
{
    for (int i = 0; i < 100; i++)
        usleep(1000);
}

WHOLE void spin(long nanoseconds)
{
    for (long end = now() + nanoseconds; now() < end;)
        continue;
}

/* Prints how long each part took by its own clock, since a sleep overruns. */
static void sleep_and_spin(void)
{
    long times[4] = {now()};
    one_long_sleep();
    times[1] = now();
    many_short_sleeps();
    times[2] = now();
    spin(100000000);
    times[3] = now();
    printf("%ld %ld %ld\n", times[1] - times[0], times[2] - times[1], times[3] - times[2]);
}

WHOLE void *hold_lock(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&is_held);
    usleep(300000);
    pthread_mutex_unlock(&lock);
    return unused;
}

WHOLE void *want_lock(void *unused)
{
    pthread_setname_np(pthread_self(), "wanter");
    pthread_barrier_wait(&is_held);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void contend(void)
{
    pthread_t holder, wanter;
    pthread_barrier_init(&is_held, NULL, 2);
    pthread_create(&holder, NULL, hold_lock, NULL);
    pthread_create(&wanter, NULL, want_lock, NULL);
    pthread_join(holder, NULL);
    pthread_join(wanter, NULL);
}

WHOLE void wait_for_ever(void)
{
    pause();
}

WHOLE long probed(long a, long b, long c, long d, long e, long f)
{
    if (a == 7)
        usleep(30000);
    return -(a + b + c + d + e + f);
}

WHOLE void *call_ten_times(void *unused)
{
    for (long i = 0; i < 10; i++)
        if (probed(i, 20, 30, 40, 50, 60) > 0)
            abort();
    return unused;
}

/* Ten calls each in this thread, a new one, and a child. */
static int call_everywhere(void)
{
    pthread_t thread;
    int status = 1;
    call_ten_times(NULL);
    if (pthread_create(&thread, NULL, call_ten_times, NULL) != 0)
        return 1;
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(call_ten_times(NULL) != NULL);
    return child < 0 || waitpid(child, &status, 0) < 0 || status != 0;
}

/* N reads of 1000 N bytes, for N from 1 to 8. */
static int read_sizes(void)
{
    static char buffer[8000];
    int zeroes = open("/dev/zero", O_RDONLY);
    for (size_t n = 1; n <= 8; n++)
        for (size_t i = 0; i < n; i++)
            if (read(zeroes, buffer, 1000 * n) < 0)
                return 1;
    return 0;
}

WHOLE int write_through(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 20; i++)
        if (write(file, path, strlen(path)) < 0 || fdatasync(file) != 0)
            return 1;
    return 0;
}

int main(int count, char **words)
{
    const char *what = count > 1 ? words[1] : "";
    if (strcmp(what, "sleep") == 0)
        sleep_and_spin();
    else if (strcmp(what, "lock") == 0)
        contend();
    else if (strcmp(what, "for-ever") == 0)
        wait_for_ever();
    else if (strcmp(what, "call") == 0)
        return call_everywhere();
    else if (strcmp(what, "call-later") == 0)
        return getchar() == EOF || call_everywhere();
    else if (strcmp(what, "read") == 0)
        return read_sizes();
    else
        return count != 3 || write_through(words[2]);
    return 0;
}
