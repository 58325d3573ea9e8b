/*
 * Classes or categories that are most likely one, written in two ways: "cat" and "Cat", "1" and
 * "1.0". They are only warned of, since "a" and "A" may well be two. Everything is borrowed.
 */
#ifndef PREP_LOOKALIKE_H
#define PREP_LOOKALIKE_H

#include "base/names.h"

/* `column` is NULL for classes that come from no table. Fails only for want of memory. */
int warn_of_lookalikes(const struct names *names, const char *column);

#endif
