#include "train/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/input.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"

struct log_row log_row(const struct log *log, size_t number)
{
    struct log_row row = {0};
    memcpy(&row, log->figures + number * log_columns(log), log_columns(log) * sizeof(double));
    return row;
}

static int write_new_rows(struct log *log)
{
    size_t columns = log_columns(log);
    for (size_t i = log->written * columns; i < log->count * columns; i++)
        fprintf(log->stream, "%s%c",
                isnan(log->figures[i]) ? "NA" : double_text(log->figures[i]).text,
                (i + 1) % columns ? '\t' : '\n');
    log->written = larger(log->written, log->count);
    return fflush(log->stream) != 0 || ferror(log->stream) ? failure_errno("%s", log->path) : 0;
}

static void close_stream(const struct log *log)
{
    if (log->stream && log->stream != stdout && log->stream != stderr)
        fclose(log->stream);
}

/* Unlike a result, a log is written in place: it is there to be followed while the run goes on. */
int log_open(struct log *log, const char *path)
{
    close_stream(log);
    log->path = path;
    log->written = 0;
    log->stream = output_is_standard(path)           ? stdout
                  : strcmp(path, "/dev/stderr") == 0 ? stderr
                                                     : fopen(path, "we");
    if (!log->stream)
        return failure_errno("%s", path);
    fprintf(log->stream,
            "epoch\trate\tloss\taccuracy\tvalid_loss\tvalid_accuracy\tseconds\trows_per_second%s\n",
            log->timed ? "\ttraining_seconds\twaiting_seconds\tsending_seconds" : "");
    return write_new_rows(log);
}

int log_add(struct log *log, const struct log_row *row)
{
    size_t columns = log_columns(log);
    if (RESERVE(log->figures, log->capacity, (log->count + 1) * columns) < 0)
        return -1;
    memcpy(log->figures + log->count++ * columns, row, columns * sizeof(double));
    return log->stream ? write_new_rows(log) : 0;
}

static bool parse_row(char *line, struct log_row *row)
{
    double figures[sizeof *row / sizeof(double)];
    size_t count = 0;
    for (const char *field; count < COUNT_OF(figures) && (field = strsep(&line, "\t")); count++)
        if (strcmp(field, "NA") == 0)
            figures[count] = NAN;
        else if (!parse_real(field, &figures[count]))
            return false;
    for (size_t i = count; i < COUNT_OF(figures); i++)
        figures[i] = NAN;
    memcpy(row, figures, sizeof *row);
    return count == log_columns(&(struct log){0});
}

void log_read(struct log *log, const char *path)
{
    struct input input;
    struct log_row row;
    bool more = input_open(&input, path, INPUT_ONCE) == 0;
    input.forgiving = true;
    for (char *line; more && input_line(&input, &line) > 0;)
        more = !parse_row(line, &row) || log_add(log, &row) == 0;
    input_close(&input);
}

void log_free(struct log *log)
{
    close_stream(log);
    free(log->figures);
    *log = (struct log){0};
}
