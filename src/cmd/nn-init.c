#include <string.h>

#include "cmd/tool.h"
#include "model/graph.h"
#include "model/init.h"
#include "model/store.h"

enum { HELP_WIDTH = 80 };

static const char *summarise(void)
{
    static char text[1024] =
        "Make an untrained model for a data set. auto chooses among these layers:";
    size_t column = HELP_WIDTH;
    for (const struct layer_type *const *type = layer_types; *type; type++) {
        struct short_text usage = layer_usage(*type);
        size_t used = strlen(text), width = 2 + strlen(usage.text);
        bool wraps = column + width > HELP_WIDTH;
        snprintf(text + used, sizeof text - used, "%s  %s", wraps ? "\n" : "", usage.text);
        column = wraps ? width : column + width;
    }
    return text;
}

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
        .operands = "auto | LAYER...",
        .summary = summarise(),
        .example = "nn-init --data train.nnt norm dense:256 relu dense softmax > first.nnt",
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands layers = tool_start(&command, argc, argv);

    struct model model = {0};
    struct reader reader = {0};
    bool automatic = layers.count == 1 && strcmp(layers.word[0], "auto") == 0;
    int result =
        automatic ? 0 : graph_parse(&model, (const char *const *)layers.word, layers.count);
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
