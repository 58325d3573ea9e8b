#include "cmd/mains.h"

int main(int argc, char **argv)
{
    static const struct variant variant = {
        .name = "nn-predict",
        .summary = "Run a model on data, and write its predictions.",
        .example = "nn-prep image --like model.nnt photos | nn-predict --labels model.nnt",
        .table = &cpu_backend,
    };
    return predictor_main(&variant, argc, argv);
}
