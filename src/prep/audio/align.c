#include "prep/audio/align.h"

#include <stdlib.h>

#include "base/error.h"

enum { SLACK_FRAMES = 2 };

/* Half samples, because a frame's centre may lie between two. */
static int64_t ticks_of(const struct analyser *analyser, uint64_t half_samples)
{
    uint64_t per_second = 2 * analyser->rate;
    return (int64_t)(half_samples / per_second * TICKS_PER_SECOND +
                     half_samples % per_second * TICKS_PER_SECOND / per_second);
}

int alignment_fill(struct segments *segments, const struct analyser *analyser,
                   const struct extent *extent, const char *label)
{
    return segments_fill(segments, ticks_of(analyser, 2 * extent->samples), label);
}

int alignment_check(const struct segments *segments, const struct analyser *analyser,
                    const struct extent *extent)
{
    static const char advice[] = "; --unlabelled NAME labels such gaps";
    int64_t slack = ticks_of(analyser, 2 * analyser->shift * SLACK_FRAMES), end = 0;
    for (size_t i = 0; i < segments->count; end = segments->segment[i++].end)
        if (segments->segment[i].start > end + slack)
            return failure("nothing is labelled from %.3f s to %.3f s%s", seconds_of(end),
                           seconds_of(segments->segment[i].start), advice);

    /* An aligner's labels end with its last frame's shift, a little before the last sample. */
    int64_t framed = ticks_of(analyser, 2 * extent->frames * analyser->shift);
    int64_t duration = ticks_of(analyser, 2 * extent->samples);
    if (end < framed - slack || end > duration + slack)
        return failure("the labels end at %.3f s, but the audio at %.3f s%s", seconds_of(end),
                       seconds_of(duration), end < duration ? advice : "");
    return 0;
}

static int32_t class_of(struct alignment *alignment)
{
    const struct segments *segments = alignment->segments;
    const char *label = segments->labels.name[segments->segment[alignment->segment].label];
    if (alignment->states == 1)
        return names_add(alignment->classes, label);
    char *name;
    if (asprintf(&name, "%s_%zu", label, alignment->state + 1) < 0)
        return failure("out of memory");
    int32_t class = names_add(alignment->classes, name);
    free(name);
    return class;
}

/* A time in the slack before or after a segment takes its first or last state. */
static size_t state_at(const struct segment *segment, int64_t time, size_t states)
{
    if (time < segment->start)
        return 0;
    int64_t state = (time - segment->start) * (int64_t)states / (segment->end - segment->start);
    return smaller((size_t)state, states - 1);
}

int alignment_next(struct alignment *alignment, int32_t *labels, size_t count)
{
    const struct segments *segments = alignment->segments;
    const struct analyser *analyser = alignment->analyser;
    for (size_t i = 0; i < count; i++, alignment->frame++) {
        int64_t centre =
            ticks_of(analyser, 2 * alignment->frame * analyser->shift + analyser->length);
        size_t segment = alignment->segment;
        while (segment + 1 < segments->count && centre >= segments->segment[segment].end)
            segment++;
        size_t state = state_at(&segments->segment[segment], centre, alignment->states);
        if (alignment->frame == 0 || segment != alignment->segment || state != alignment->state) {
            alignment->segment = segment;
            alignment->state = state;
            if ((alignment->class = class_of(alignment)) < 0)
                return -1;
        }
        labels[i] = alignment->class;
    }
    return 0;
}
