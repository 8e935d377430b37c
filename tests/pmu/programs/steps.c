/* Does a known amount of work. Its arguments are steps, taken in order:
 *
 *   touch N     faults in N fresh pages          calls N    makes N getppid system calls
 *   write N     stores to 0x20000000 N times     spin N     runs 2N instructions
 *   mark FILE   writes its pid to FILE           await FILE waits until FILE exists
 *   ask WORD    sends WORD to the FIFO "ctl", and reads five bytes from the FIFO "ack"
 *   thread N    takes the next N steps in a thread of its own, named "helper", and carries on
 *   fork N      takes the next N steps in a child, and waits for it
 *   crash N     raises signal N
 */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WATCHED_ADDRESS = 0x20000000, MOST_THREADS = 512 };

struct steps {
    char **words;
    long count;
};

static volatile uint64_t *watched;

static void require(bool is_true, const char *what)
{
    if (!is_true) {
        perror(what);
        _exit(99);
    }
}

static void touch(long pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = (size_t)pages * page;
    volatile char *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(bytes != MAP_FAILED, "mmap");
    madvise((void *)bytes, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page)
        bytes[offset] = 1;
}

static void spin(long rounds)
{
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

static void ask(const char *word)
{
    char answer[5];
    int requests = open("ctl", O_WRONLY);
    int answers = open("ack", O_RDONLY);
    require(write(requests, word, strlen(word) + 1) > 0, "ctl");
    require(read(answers, answer, sizeof answer) == sizeof answer, "ack");
    require(memcmp(answer, "ack\n", sizeof answer) == 0, "the answer");
    close(requests);
    close(answers);
}

static void mark(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0666);
    require(dprintf(fd, "%d\n", getpid()) > 0, path);
    close(fd);
}

static void take_simple_step(const char *step, const char *word, long number)
{
    if (strcmp(step, "touch") == 0) {
        touch(number);
    } else if (strcmp(step, "calls") == 0) {
        while (number-- > 0)
            syscall(SYS_getppid);
    } else if (strcmp(step, "write") == 0) {
        while (number-- > 0)
            *watched = 1;
    } else if (strcmp(step, "spin") == 0) {
        spin(number);
    } else if (strcmp(step, "mark") == 0) {
        mark(word);
    } else if (strcmp(step, "await") == 0) {
        for (int tries = 0; access(word, F_OK) != 0; tries++)
            require(tries < 20000 && usleep(3000) == 0, word);
    } else if (strcmp(step, "ask") == 0) {
        ask(word);
    } else {
        require(strcmp(step, "crash") == 0 && raise((int)number) == 0, step);
    }
}

static void take_simple_steps(struct steps steps)
{
    for (long i = 0; i < steps.count; i++, steps.words += 2)
        take_simple_step(steps.words[0], steps.words[1], strtol(steps.words[1], NULL, 10));
}

static void *run_thread(void *steps)
{
    prctl(PR_SET_NAME, "helper");
    take_simple_steps(*(struct steps *)steps);
    return NULL;
}

static void run_child(struct steps steps)
{
    pid_t child = fork();
    if (child == 0) {
        take_simple_steps(steps);
        _exit(0);
    }
    require(waitpid(child, NULL, 0) == child, "fork");
}

int main(int argc, char **argv)
{
    static pthread_t threads[MOST_THREADS];
    static struct steps given[MOST_THREADS];
    int thread_count = 0;

    void *address = (void *)WATCHED_ADDRESS; // NOLINT(performance-no-int-to-ptr): tests name it
    watched = mmap(address, sizeof *watched, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    require(watched == address, "mmap");

    for (char **word = argv + 1; word + 1 < argv + argc; word += 2) {
        struct steps next = {word + 2, strtol(word[1], NULL, 10)};
        if (strcmp(*word, "thread") == 0 && thread_count < MOST_THREADS) {
            given[thread_count] = next;
            int error =
                pthread_create(&threads[thread_count], NULL, run_thread, &given[thread_count]);
            require(error == 0, "thread");
            thread_count++;
            word += 2 * next.count;
        } else if (strcmp(*word, "fork") == 0) {
            run_child(next);
            word += 2 * next.count;
        } else {
            take_simple_steps((struct steps){word, 1});
        }
    }
    while (thread_count > 0)
        pthread_join(threads[--thread_count], NULL);
    return 0;
}
