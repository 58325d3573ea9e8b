/* Bytes for the format, the options and the states; then a label file for one second of audio. */
#include <stdlib.h>

#include "harness.h"
#include "prep/audio/align.h"
#include "prep/audio/store.h"

enum { RATE = 16000, FRAMES = 98, MASTER_FILE = LABELS_AUDACITY + 1 };

static void align(struct segments *segments, const char *unlabelled, size_t states)
{
    struct analyser analyser = {.rate = RATE, .length = 400, .shift = 160};
    struct extent extent = {RATE, FRAMES};
    if (unlabelled && alignment_fill(segments, &analyser, &extent, unlabelled) < 0)
        abort();
    if (alignment_check(segments, &analyser, &extent) < 0)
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
    unsigned format = take_byte(&bytes) % (MASTER_FILE + 1), choice = take_byte(&bytes);
    size_t states = 1 + take_byte(&bytes) % MOST_STATES;
    struct label_options options = {.path = as_file(0, bytes),
                                    .tier = choice & 1 ? "phones" : NULL,
                                    .unlabelled = choice & 2 ? "gap" : NULL};
    struct label_store store = {0};
    struct segments segments = {0};
    int result;
    if (format != MASTER_FILE)
        result = labels_read(&segments, options.path, format, RATE, &options);
    else if ((result = label_store_open(&store, &options)) == 0)
        result = label_store_find(&store, "wav/a.wav", RATE, &segments);
    if (result == 0)
        align(&segments, options.unlabelled, states);
    segments_free(&segments);
    label_store_free(&store);
    return 0;
}
