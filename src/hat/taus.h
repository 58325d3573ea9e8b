/*
 * The averaging times of an Allan variance. A stride is a tau in rows: tau / tau0.
 *
 * Taus own their list.
 */
#ifndef HAT_TAUS_H
#define HAT_TAUS_H

#include <stddef.h>

enum spacing { SPACING_OCTAVE, SPACING_ALL, SPACING_LISTED };

struct taus {
    double tau0; /* seconds between rows */
    enum spacing spacing;
    size_t *listed; /* strides, rising */
    size_t listed_count, capacity;
};

/* `text` is "octave", "all", or seconds joined by commas. Set tau0 first; free even on failure. */
int taus_parse(struct taus *taus, const char *text);
void taus_free(struct taus *taus);

/* The stride at `place`, from 0, or SIZE_MAX where there are no more. */
size_t taus_stride(const struct taus *taus, size_t place);

#endif
