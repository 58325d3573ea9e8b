#include "cmd/mains.h"

int main(int argc, char **argv)
{
    static const struct variant variant = {
        .name = "nn-train-cpu",
        .summary = "Train a model on CPU threads, and write the result.",
        .example = "nn-train-cpu --epochs 4 --valid valid.nnt -o model.nnt first.nnt train.nnt",
        .table = &cpu_backend,
    };
    return trainer_main(&variant, argc, argv);
}
