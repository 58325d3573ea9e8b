/*
 * The record of a run, a row an epoch. It is kept whole, so that a resumed run can write it again.
 *
 * A log starts as all zeros. It owns its rows and its stream, and borrows its path.
 */
#ifndef TRAIN_LOG_H
#define TRAIN_LOG_H

#include <stddef.h>
#include <stdio.h>

/* A figure that does not apply is NaN. */
struct log_row {
    double epoch, rate, loss, accuracy, valid_loss, valid_accuracy, seconds, rows_per_second;
};

enum { LOG_COLUMNS = sizeof(struct log_row) / sizeof(double) };

struct log {
    struct log_row *rows;
    size_t count, capacity;
    FILE *stream;
    const char *path;
};

/* Writes the header and the rows so far, and from then on each row as it is added. */
int log_open(struct log *log, const char *path);
int log_add(struct log *log, const struct log_row *row);
void log_free(struct log *log);

#endif
