/* A byte of options, and a label file or a master label file for one second of audio. */
#include <stdlib.h>

#include "harness.h"
#include "prep/audio/align.h"

enum { RATE = 16000, FRAMES = 98 };

static void align(const struct segments *segments, size_t states)
{
    struct analyser analyser = {.rate = RATE, .length = 400, .shift = 160};
    if (alignment_check(segments, &analyser, &(struct extent){RATE, FRAMES}) < 0)
        return;
    struct names classes = {0};
    struct alignment alignment = {segments, &analyser, states, .classes = &classes};
    int32_t labels[FRAMES];
    if (alignment_next(&alignment, labels, FRAMES) < 0)
        abort();
    for (size_t i = 0; i < FRAMES; i++)
        if (labels[i] < 0 || (size_t)labels[i] >= classes.count)
            abort();
    names_free(&classes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    unsigned choice = take_byte(&bytes);
    const char *path = as_file(0, bytes);
    struct label_store store = {0};
    struct segments segments = {0};
    int result;
    if (choice % 3 < 2)
        result = segments_read(&segments, path, choice % 3 ? RATE : TICKS_PER_SECOND);
    else if ((result = label_store_open(&store, path)) == 0)
        result = label_store_find(&store, "wav/a.wav", RATE, &segments);
    if (result == 0)
        align(&segments, 1 + choice / 3);
    segments_free(&segments);
    label_store_free(&store);
    return 0;
}
