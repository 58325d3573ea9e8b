#include "base/progress.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static const double seconds_between_lines = 0.1;
static atomic_bool showing;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void progress_start(struct progress *progress, const char *unit, uint64_t first, uint64_t total)
{
    *progress = (struct progress){unit, first, total, seconds_now(), 0, isatty(STDERR_FILENO)};
}

/* A line that wraps cannot be drawn over. */
static int usable_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col - 1 : 79;
}

void progress_update(struct progress *progress, uint64_t done, const char *note)
{
    if (!progress->visible || done <= progress->first)
        return;
    double now = seconds_now();
    if (now - progress->shown < seconds_between_lines)
        return;
    progress->shown = now;

    char line[256];
    const char *gap = *note ? "  " : "";
    double rate = (double)(done - progress->first) / (now - progress->started);
    if (progress->total >= done) {
        long left = (long)((double)(progress->total - done) / rate + 0.5);
        snprintf(line, sizeof line, "%s%s%.0f%%  %.0f %s/s  %ld:%02ld left", note, gap,
                 100.0 * (double)done / (double)progress->total, rate, progress->unit, left / 60,
                 left % 60);
    } else {
        snprintf(line, sizeof line, "%s%s%" PRIu64 " %s  %.0f %s/s", note, gap, done,
                 progress->unit, rate, progress->unit);
    }
    fprintf(stderr, "\r%.*s\033[K", usable_columns(), line);
    showing = true;
}

void progress_clear(void)
{
    if (atomic_exchange(&showing, false))
        fputs("\r\033[K", stderr);
}
