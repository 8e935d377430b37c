/* A function on a stack of its own, which can be left half-way and carried on with later. */
#ifndef PCRUN_BENCHMARK_COROUTINE_H
#define PCRUN_BENCHMARK_COROUTINE_H

#include <cstddef>
#include <cstring>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

namespace benchmark
{
namespace internal
{

class Coroutine
{
  public:
    Coroutine() : size(stack_size())
    {
        stack = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
        if (has_stack()) {
            mprotect(stack, guard_bytes, PROT_NONE);
            std::memset(static_cast<char *>(stack) + size - touched_bytes, 0, touched_bytes);
        }
    }

    Coroutine(const Coroutine &) = delete;
    Coroutine &operator=(const Coroutine &) = delete;

    /* Other threads may still be using the variables of a function that has not returned. */
    ~Coroutine()
    {
        if (has_stack() && !is_under_way())
            munmap(stack, size);
    }

    bool has_stack() const
    {
        return stack != MAP_FAILED;
    }

    bool is_under_way() const
    {
        return body != nullptr;
    }

    /* This and `carry_on` return when the function yields or returns. */
    void start(void (*function)(void *), void *given)
    {
        body = function;
        argument = given;
        getcontext(&inside);
        inside.uc_stack.ss_sp = stack;
        inside.uc_stack.ss_size = size;
        inside.uc_link = &outside;
        /* glibc passes whole pointers on 64-bit machines. */
        makecontext(&inside, reinterpret_cast<void (*)()>(enter), 1, this);
        carry_on();
    }

    void carry_on()
    {
        swapcontext(&outside, &inside);
    }

    void yield()
    {
        swapcontext(&inside, &outside);
    }

  private:
    enum : std::size_t { guard_bytes = 1 << 20, touched_bytes = 64 << 10 };

    /* As much as a program's main thread would have. */
    static std::size_t stack_size()
    {
        const rlim_t least = 8 << 20, most = 1 << 30;
        rlimit limit = {least, least};
        getrlimit(RLIMIT_STACK, &limit);
        rlim_t bytes = limit.rlim_cur < least ? least : limit.rlim_cur;
        return guard_bytes + (bytes > most ? most : bytes);
    }

    static void enter(Coroutine *self)
    {
        self->body(self->argument);
        self->body = nullptr;
    }

    std::size_t size;
    void *stack = nullptr;
    void (*body)(void *) = nullptr;
    void *argument = nullptr;
    ucontext_t inside, outside;
};

} // namespace internal
} // namespace benchmark

#endif
