#include "prep/audio/segments.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

static const double most_seconds = 1e8;

bool to_ticks(double seconds, int64_t *ticks)
{
    if (seconds < 0 || seconds > most_seconds)
        return false;
    *ticks = llround(seconds * TICKS_PER_SECOND);
    return true;
}

double seconds_of(int64_t ticks)
{
    return (double)ticks / TICKS_PER_SECOND;
}

int segments_add(struct segments *segments, size_t first, int64_t start, int64_t end,
                 const char *label)
{
    if (end < start ||
        (segments->count > first && start < segments->segment[segments->count - 1].end))
        return failure("the times run backwards, or overlap");
    if (end == start || !*label)
        return 0; /* HTK's skipped pause, Audacity's point, or Praat's gap */
    int32_t place = names_add(&segments->labels, label);
    if (place < 0 || RESERVE(segments->segment, segments->capacity, segments->count + 1) < 0)
        return -1;
    segments->segment[segments->count++] = (struct segment){start, end, place};
    return 0;
}

static int by_start(const void *a, const void *b)
{
    const struct segment *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

int segments_sort(struct segments *segments)
{
    if (segments->count < 2)
        return 0;
    struct segment *segment = segments->segment;
    qsort(segment, segments->count, sizeof *segment, by_start);
    for (size_t i = 1; i < segments->count; i++)
        if (segment[i].start < segment[i - 1].end)
            return failure("'%s' and '%s' overlap at %.6f s, and a frame can have only one label",
                           segments->labels.name[segment[i - 1].label],
                           segments->labels.name[segment[i].label], seconds_of(segment[i].start));
    return 0;
}

int segments_fill(struct segments *segments, int64_t end, const char *label)
{
    int64_t covered = 0;
    for (size_t i = 0, count = segments->count; i <= count; i++) {
        struct segment next = i < count ? segments->segment[i] : (struct segment){end, end, 0};
        if (next.start > covered &&
            segments_add(segments, segments->count, covered, next.start, label) < 0)
            return -1;
        covered = next.end;
    }
    return segments_sort(segments);
}

void segments_free(struct segments *segments)
{
    free(segments->segment);
    names_free(&segments->labels);
    *segments = (struct segments){0};
}
