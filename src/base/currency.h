/*
 * The signs and names that people write beside amounts of money, in UTF-8.
 *
 * Nothing here allocates, and nothing records an error.
 */
#ifndef BASE_CURRENCY_H
#define BASE_CURRENCY_H

#include <stddef.h>

/* The bytes of the currency that `text` begins with, such as "€", "R$", "CHF" or "kr."; or 0. */
size_t currency_length(const char *text);

#endif
