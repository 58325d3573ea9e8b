/*
 * A line of progress on standard error, with rate and time left, shown only on a terminal.
 *
 * One thread drives it. It borrows `unit`, and holds nothing that needs freeing.
 */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *unit;
    uint64_t first, total;
    double started, shown;
    bool visible;
};

/* On a clock that only goes forward. */
double seconds_now(void);

/* `first` is what was done before this process began. A `total` of 0 means unknown. */
void progress_start(struct progress *progress, const char *unit, uint64_t first, uint64_t total);
/* Cheap enough to call often. `note` leads the line, and may be "". */
void progress_update(struct progress *progress, uint64_t done, const char *note);
/* Wipes the line, if one is showing: at the end, and before any other message. */
void progress_clear(void);

#endif
