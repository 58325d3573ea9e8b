/* An ARPA file; or a wav.scp, with segments or transcripts. None of the files that it names is
 * opened. */
#include <math.h>
#include <stdlib.h>

#include "harness.h"
#include "lm/backoff.h"
#include "prep/audio/kaldi-folder.h"
#include "prep/audio/transcripts.h"

static void try_language_model(const char *path)
{
    struct backoff_model model = {0};
    uint32_t state = EMPTY_CONTEXT;
    if (backoff_read(&model, path) == 0)
        for (size_t i = 0; i < 4 * model.words.count; i++)
            if (!isfinite(backoff_advance(&model, &state, (int32_t)(i * i % model.words.count))))
                abort();
    backoff_free(&model);
}

static void try_transcripts(struct corpus *corpus, const char *path, enum units units)
{
    struct transcripts transcripts = {0};
    struct names classes = {0};
    struct buffer labels = {0};
    if (transcripts_read(&transcripts, path, corpus) == 0)
        for (size_t i = 0; i < corpus->count; i++)
            transcript_spell(transcripts.texts[i], units, &classes, &labels);
    transcripts_free(&transcripts);
    names_free(&classes);
    buffer_free(&labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes rest = {data, size};
    unsigned choice = take_byte(&rest) % 4;
    const char *first = as_file(0, take_part(&rest)), *second = as_file(1, rest);
    struct corpus corpus = {0};
    if (choice == 3)
        try_language_model(first);
    else if (corpus_read_scp(&corpus, first) == 0 && choice == 2)
        corpus_cut_segments(&corpus, second);
    else if (corpus.count)
        try_transcripts(&corpus, second, choice % 2);
    corpus_free(&corpus);
    return 0;
}
