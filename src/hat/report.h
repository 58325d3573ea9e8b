/*
 * The table that nn-hat prints: a header, then a row for each result, at each tau if there are any.
 *
 * A report borrows its study and output, and holds nothing that needs freeing.
 */
#ifndef HAT_REPORT_H
#define HAT_REPORT_H

#include "hat/study.h"

struct report {
    const struct study *study;
    struct output *output;
    size_t rows, negatives; /* so far; start them at 0 */
};

/*
 * Prints the study's figures at hand. `samples` is how many there would be without gaps, and `tau`
 * is used only for an Allan variance.
 */
int report_add(struct report *report, double tau, double samples);
/* Warns of any negative estimates. */
void report_finish(const struct report *report);
/* The same warning, for estimates that went elsewhere. */
void warn_of_negatives(size_t negatives, size_t estimates);

#endif
