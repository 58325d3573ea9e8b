/*
 * The table that nn-hat prints: a header, then a row for each result, at each tau if there are any.
 *
 * All taus make millions of rows, whose digits cost more than a GPU's sums. So rows are held back,
 * and then written out by all the threads. A report starts as all zeros but for the study and the
 * output, which it borrows; its rows are in the study's arena.
 */
#ifndef HAT_REPORT_H
#define HAT_REPORT_H

#include "hat/study.h"

struct report {
    struct study *study;
    struct output *output;
    struct report_row *held;
    size_t rows, printed, negatives; /* so far */
};

/*
 * Takes the study's figures at hand. `samples` is how many there would be without gaps, and `tau`
 * is used only for an Allan variance.
 */
int report_add(struct report *report, double tau, double samples);
/* Prints the last rows, and warns of any negative estimates. */
int report_finish(struct report *report);
/* The same warning, for estimates that went elsewhere. */
void warn_of_negatives(size_t negatives, size_t estimates);

#endif
