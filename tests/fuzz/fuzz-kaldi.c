/* A byte of options, an archive of features, and perhaps one of alignments. */
#include "harness.h"
#include "prep/array/kaldi.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    struct kaldi_options options = {.skip_bad = take_byte(&bytes) % 2};
    options.features = as_file(0, take_part(&bytes));
    options.alignments = bytes.size ? as_file(1, bytes) : NULL;
    struct job *job = start_job();
    finish_job(job, prep_kaldi(job, &options));
    return 0;
}
