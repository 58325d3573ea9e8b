#include "train/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"

static int write_from(struct log *log, size_t first)
{
    for (size_t row = first; row < log->count; row++) {
        double figures[LOG_COLUMNS];
        memcpy(figures, &log->rows[row], sizeof figures);
        for (size_t i = 0; i < LOG_COLUMNS; i++)
            fprintf(log->stream, "%s%c", isnan(figures[i]) ? "NA" : double_text(figures[i]).text,
                    i + 1 < LOG_COLUMNS ? '\t' : '\n');
    }
    return fflush(log->stream) != 0 || ferror(log->stream) ? failure_errno("%s", log->path) : 0;
}

/* Unlike a result, a log is written in place: it is there to be followed while the run goes on. */
int log_open(struct log *log, const char *path)
{
    log->path = path;
    log->stream = output_is_standard(path)           ? stdout
                  : strcmp(path, "/dev/stderr") == 0 ? stderr
                                                     : fopen(path, "we");
    if (!log->stream)
        return failure_errno("%s", path);
    fputs("epoch\trate\tloss\taccuracy\tvalid_loss\tvalid_accuracy\tseconds\trows_per_second\n",
          log->stream);
    return write_from(log, 0);
}

int log_add(struct log *log, const struct log_row *row)
{
    if (RESERVE(log->rows, log->capacity, log->count + 1) < 0)
        return -1;
    log->rows[log->count++] = *row;
    return log->stream ? write_from(log, log->count - 1) : 0;
}

void log_free(struct log *log)
{
    if (log->stream && log->stream != stdout && log->stream != stderr)
        fclose(log->stream);
    free(log->rows);
    *log = (struct log){0};
}
