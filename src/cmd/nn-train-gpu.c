#include "cmd/mains.h"

int main(int argc, char **argv)
{
    static const struct variant variant = {
        .name = "nn-train-gpu",
        .summary = "Train a model on an NVIDIA GPU, and write the result.",
        .example = "nn-train-gpu --epochs 4 --valid valid.nnt -o model.nnt first.nnt train.nnt",
        .table = &cuda_backend,
    };
    return trainer_main(&variant, argc, argv);
}
