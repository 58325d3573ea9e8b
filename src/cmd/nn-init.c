#include "cmd/tool.h"
#include "model/init.h"
#include "model/store.h"

int main(int argc, char **argv)
{
    const char *path = NULL;
    struct option_list data = {0};
    size_t seed = 1;
    const struct option_entry options[] = {
        {"data", "DATA", "the training data; may be repeated (standard input)", .list = &data},
        {"seed", "N", "for the first weights (1)", .whole = &seed, .most = MOST_SEED},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-init",
        .operands = "LAYER...",
        .summary = "Make an untrained model for a data set, from these layers:\n"
                   "  gray  norm  splice:N  dense[:N]  conv:N:K  maxpool:N  batchnorm  dropout:P\n"
                   "  relu  gelu  sigmoid  tanh  softmax",
        .example = "nn-init --data train.nnt norm dense:256 relu dense softmax > first.nnt",
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands layers = tool_start(&command, argc, argv);

    struct model model = {0};
    struct reader reader = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < layers.count; i++)
        result = model_add_layers(&model, layers.word[i]);
    if (result == 0)
        result = output_probe(path, OUTPUT_BINARY);
    if (result == 0)
        result = reader_open(&reader, (char *const *)data.text, data.count, SOURCE_ONCE);
    if (result == 0)
        result = model_init(&model, &reader, seed);
    if (result == 0)
        result = model_save(&model, path);
    reader_close(&reader);
    model_free(&model);
    return tool_finish(result);
}
