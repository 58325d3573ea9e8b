/* A byte of options, an IDX or .npy file of rows, and perhaps one of answers. */
#include "harness.h"
#include "prep/array/arrays.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    unsigned choice = take_byte(&bytes);
    struct array_options options = {choice % 2 ? ARRAY_NPY : ARRAY_IDX,
                                    .answer_kind = (int)(choice / 2 % 3)};
    options.rows = as_file(0, take_part(&bytes));
    options.answers = bytes.size ? as_file(1, bytes) : NULL;
    struct job *job = start_job();
    finish_job(job, prep_arrays(job, &options));
    return 0;
}
