/*
 * Plain loops, compiled once for each width of vector and chosen when the program starts.
 */
#ifndef COMMON_SIMD_H
#define COMMON_SIMD_H

#include <stddef.h>
#include <stdint.h> /* __GLIBC__ is unknown until one of its headers has been read */

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

/* Sums run in this many lanes whatever the vector's width, so that every variant rounds alike. */
enum { LANES = 16 };

/* Before a loop in which two pointers may be the same, but no lane meets another. */
#ifdef __clang__
#define EACH_LANE _Pragma("clang loop vectorize(assume_safety)")
#else
#define EACH_LANE _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

/* Part of a row-major array: `rows` runs of `columns` values, which begin `stride` apart. */
struct grid {
    size_t rows, columns, stride;
};

static inline struct grid flat_grid(size_t count)
{
    return (struct grid){1, count, count};
}

/*
 * A moment that decays towards zero passes through the subnormal numbers, which cost a hundred
 * cycles each. This makes the calling thread take them as zero, and returns the mode to restore.
 */
static inline unsigned subnormals_flush(void)
{
#ifdef __x86_64__
    unsigned mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode | 0x8040);
    return mode;
#else
    return 0;
#endif
}

static inline void subnormals_restore(unsigned mode)
{
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(mode);
#else
    (void)mode;
#endif
}

/* A locality for __builtin_prefetch. */
enum { TO_SECOND_CACHE = 2 };

#endif
