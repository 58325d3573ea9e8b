#include "cmd/mains.h"

int main(int argc, char **argv)
{
    static const struct variant variant = {
        .name = "nn-predict-gpu",
        .summary = "Run a model on data, on an NVIDIA GPU, and write its predictions.",
        .example = "nn-prep image --like model.nnt photos | nn-predict-gpu --labels model.nnt",
        .table = &cuda_backend,
    };
    return predictor_main(&variant, argc, argv);
}
