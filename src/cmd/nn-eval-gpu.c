#include "cmd/mains.h"

int main(int argc, char **argv)
{
    static const struct variant variant = {
        .name = "nn-eval-gpu",
        .summary = "Score a model on data that has labels or targets, on an NVIDIA GPU.",
        .example = "nn-train-gpu first.nnt train.nnt | tee model.nnt | nn-eval-gpu - test.nnt",
        .table = &cuda_backend,
    };
    return evaluator_main(&variant, argc, argv);
}
