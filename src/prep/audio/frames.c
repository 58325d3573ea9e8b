#include "prep/audio/frames.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensor/values.h"

enum { BLOCK_SAMPLES = 1 << 13, REACH = 4, SPAN = 2 * REACH + 1 };

/* Kaldi's: a regression over two frames each way, and that filter convolved with itself. */
static const float delta_filters[DELTA_PARTS][SPAN] = {
    {0, 0, 0, 0, 1, 0, 0, 0, 0},
    {0, 0, -0.2f, -0.1f, 0, 0.1f, 0.2f, 0, 0},
    {0.04f, 0.04f, 0.01f, -0.04f, -0.1f, -0.04f, 0.01f, 0.04f, 0.04f},
};

/* The last SPAN frames, in a ring. A row comes out once the frames after it have gone in. */
struct history {
    float *frames;
    size_t width;
    uint64_t count;
};

static void push(struct history *history, const float *features, struct spill *rows)
{
    size_t width = history->width;
    memcpy(history->frames + history->count++ % SPAN * width, features, width * sizeof *features);
    for (size_t part = 0; history->count >= SPAN && part < DELTA_PARTS; part++) {
        float sums[MOST_BINS];
        memset(sums, 0, width * sizeof *sums);
        for (size_t tap = 0; tap < SPAN; tap++) {
            const float *frame = history->frames + (history->count + tap) % SPAN * width;
            for (size_t i = 0; i < width; i++)
                sums[i] += delta_filters[part][tap] * frame[i];
        }
        spill_write(rows, sums, width * sizeof *sums);
    }
}

/* The first and last frames stand in for those beyond the ends. */
static void push_edge(struct history *history, const float *features, struct spill *rows)
{
    for (size_t i = 0; i < REACH; i++)
        push(history, features, rows);
}

static int extract(struct sound *sound, const struct analyser *analyser, float *samples,
                   struct history *history, struct spill *rows, struct extent *extent)
{
    float features[MOST_BINS];
    size_t width = analyser->width, held = 0;
    ssize_t got;
    while ((got = sound_read(sound, samples + held, BLOCK_SAMPLES)) > 0) {
        extent->samples += (size_t)got;
        held += (size_t)got;
        size_t start = 0;
        for (; start + analyser->length <= held; start += analyser->shift, extent->frames++) {
            analyse(analyser, samples + start, features);
            if (values_first_nonfinite(features, DTYPE_F32, width) < width)
                return failure("near %.2f s: a sample is NaN, infinite or absurdly large",
                               (double)(extent->frames * analyser->shift) / (double)analyser->rate);
            if (history && extent->frames == 0)
                push_edge(history, features, rows);
            if (history)
                push(history, features, rows);
            else
                spill_write(rows, features, width * sizeof *features);
        }
        held -= start;
        memmove(samples, samples + start, held * sizeof *samples);
    }
    if (history && extent->frames)
        push_edge(history, features, rows);
    return (int)got;
}

int frames_extract(struct sound *sound, const struct analyser *analyser, bool deltas,
                   struct spill *rows, struct extent *extent)
{
    *extent = (struct extent){0};
    float *samples = allocate(analyser->length + BLOCK_SAMPLES, sizeof *samples);
    struct history history = {allocate(SPAN * analyser->width, sizeof(float)), analyser->width, 0};
    int result = samples && history.frames
                     ? extract(sound, analyser, samples, deltas ? &history : NULL, rows, extent)
                     : -1;
    free(samples);
    free(history.frames);
    return result;
}
