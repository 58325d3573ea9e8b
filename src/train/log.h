/*
 * The record of a run, a row an epoch. It is kept whole, so that a resumed run can write it again.
 *
 * A log starts as all zeros. It owns its rows and its stream, and borrows its path.
 */
#ifndef TRAIN_LOG_H
#define TRAIN_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* A figure that does not apply is NaN. */
struct log_row {
    double epoch, rate, loss, accuracy, valid_loss, valid_accuracy, seconds, rows_per_second;
    double training_seconds, waiting_seconds, sending_seconds; /* only in a timed log */
};

struct log {
    bool timed;      /* it is of a run on shards */
    double *figures; /* log_columns() for each row */
    size_t count, capacity;
    size_t written; /* rows that the stream has, which a run that goes back does not write again */
    FILE *stream;
    const char *path;
};

static inline size_t log_columns(const struct log *log)
{
    return (log->timed ? sizeof(struct log_row) : offsetof(struct log_row, training_seconds)) /
           sizeof(double);
}

struct log_row log_row(const struct log *log, size_t number);
/* Writes the header and the rows so far, afresh, and from then on each row as it is added. */
int log_open(struct log *log, const char *path);
int log_add(struct log *log, const struct log_row *row);
/* Adds the rows of a trainer's log, as far as there is one, and passes over any other line. */
void log_read(struct log *log, const char *path);
void log_free(struct log *log);

#endif
