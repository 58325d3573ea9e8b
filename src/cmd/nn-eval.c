#include "cmd/mains.h"

int main(int argc, char **argv)
{
    static const struct variant variant = {
        .name = "nn-eval",
        .summary = "Score a model on data that has labels or targets.",
        .example = "nn-eval --min accuracy=0.9 new.nnt test.nnt && mv new.nnt model.nnt",
        .table = &cpu_backend,
    };
    return evaluator_main(&variant, argc, argv);
}
