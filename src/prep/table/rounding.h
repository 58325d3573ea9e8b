/*
 * Whether f32 would blur a column of numbers. It rounds nearly all of them, and harmlessly, unless
 * they differ by little for their size, as times and serial numbers do.
 *
 * A rounding starts as all zeros, and holds no pointers.
 */
#ifndef PREP_TABLE_ROUNDING_H
#define PREP_TABLE_ROUNDING_H

#include <stdbool.h>
#include <stdint.h>

struct rounding {
    uint64_t count;
    double least, most, worst_error;
    double last_large; /* the last value past those whose whole numbers f32 holds */
    uint64_t merged;   /* large values that differ from the one before, and round to the same */
};

void rounding_add(struct rounding *rounding, double value);
bool rounding_blurs(const struct rounding *rounding);

#endif
