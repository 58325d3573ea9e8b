/*
 * The CUDA table of a build that has no CUDA path. It is alone in this file so that the linker
 * leaves it in the archive wherever an earlier object defines the table.
 */
#include "base/error.h"
#include "hat/backend.h"

static int init_device(void)
{
    return failure("no usable GPU (nn-hat was built without CUDA); use --device cpu");
}

const struct hat_backend_table hat_cuda_backend = {.init_device = init_device};
