/* Keeps the compiler from dropping the work that is to be measured. */
#ifndef PCRUN_BENCHMARK_KEEP_H
#define PCRUN_BENCHMARK_KEEP_H

#include <type_traits>

#define BENCHMARK_ALWAYS_INLINE __attribute__((always_inline))

/* Each compiler takes the first alternative that it can, but gcc fails where that is a register
 * that the value will not go in. */
#ifdef __clang__
#define PCRUN_CHANGED_ANYWHERE_ "+r,m"
#else
#define PCRUN_CHANGED_ANYWHERE_ "+m,r"
#endif

namespace benchmark
{
namespace internal
{

template <class Type>
using FitsRegister = std::integral_constant<bool, std::is_trivially_copyable<Type>::value &&
                                                      sizeof(Type) <= sizeof(void *)>;

template <class Type> inline BENCHMARK_ALWAYS_INLINE void use(const Type &value, std::true_type)
{
    __asm__ volatile("" : : "r,m"(value) : "memory");
}

template <class Type> inline BENCHMARK_ALWAYS_INLINE void use(const Type &value, std::false_type)
{
    __asm__ volatile("" : : "m"(value) : "memory");
}

template <class Type> inline BENCHMARK_ALWAYS_INLINE void change(Type &value, std::true_type)
{
    __asm__ volatile("" : PCRUN_CHANGED_ANYWHERE_(value) : : "memory");
}

template <class Type> inline BENCHMARK_ALWAYS_INLINE void change(Type &value, std::false_type)
{
    __asm__ volatile("" : "+m"(value) : : "memory");
}

} // namespace internal

template <class Type> inline BENCHMARK_ALWAYS_INLINE void DoNotOptimize(const Type &value)
{
    internal::use(value, internal::FitsRegister<Type>());
}

/* Unlike PCRUN_KEEP, this also makes the compiler forget what a variable holds. */
template <class Type> inline BENCHMARK_ALWAYS_INLINE void DoNotOptimize(Type &value)
{
    internal::change(value, internal::FitsRegister<Type>());
}

inline BENCHMARK_ALWAYS_INLINE void ClobberMemory()
{
    __asm__ volatile("" : : : "memory");
}

} // namespace benchmark

#endif
