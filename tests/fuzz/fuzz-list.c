/* A --list file. None of the files that it names is opened. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "prep/corpus.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct corpus_options options = {.list = as_file(0, (struct bytes){data, size}),
                                     .skip_bad = true};
    struct corpus corpus = {0};
    if (corpus_gather(&corpus, &options, "wav") == 0 && corpus_check_labels(&corpus) == 0)
        for (size_t i = 0; i < corpus.count; i++)
            if (!strstr(corpus.files[i].path, corpus.files[i].name))
                abort();
    corpus_free(&corpus);
    return 0;
}
