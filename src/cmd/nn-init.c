#include <string.h>

#include "cmd/tool.h"
#include "model/graph.h"
#include "model/init.h"
#include "model/store.h"

enum { HELP_WIDTH = 80 };

static const char *summarise(void)
{
    static char text[1024] =
        "Make a model to train on a data set. auto chooses among these layers:";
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

static int check(size_t words, bool inherits, bool drops)
{
    if (!inherits && drops)
        return failure_as(STATUS_USAGE, "--drop needs --from");
    if (!inherits && words == 0)
        return failure_as(STATUS_USAGE, "too few operands: expected auto | LAYER...; try --help");
    if (inherits && words > 0 && !drops)
        return failure_as(STATUS_USAGE, "with --from, layers need --drop N to say where they go");
    return 0;
}

int main(int argc, char **argv)
{
    const char *path = NULL, *from = NULL;
    struct option_list data = {0};
    size_t seed = 1, dropped = 0;
    bool drops = false;
    const struct option_entry options[] = {
        {"data", "DATA", "the training data; may be repeated (standard input)", .list = &data},
        {"from", "MODEL", "keep its layers and weights, and add new classes and categories",
         .text = &from},
        {"drop", "N", "with --from, put the LAYERs in the place of its last N", .whole = &dropped,
         .most = MOST_LAYERS, .given = &drops},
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
        .most_operands = ANY_NUMBER,
    };
    struct operands layers = tool_start(&command, argc, argv);

    if (check(layers.count, from, drops) < 0)
        return tool_finish(-1);

    struct model model = {0}, old = {0};
    struct heir heir = {.old = &old};
    struct reader reader = {0};
    bool automatic = layers.count == 1 && strcmp(layers.word[0], "auto") == 0;
    const char *const *words = (const char *const *)layers.word;
    int result = from        ? model_load(&old, from)
                 : automatic ? 0
                             : graph_parse(&model, words, layers.count);
    if (result == 0 && from)
        result = inherit_layers(&heir, &model, dropped, words, layers.count);
    if (result == 0)
        result = output_probe(path, OUTPUT_BINARY);
    if (result == 0)
        result = reader_open(&reader, (char *const *)data.text, data.count, SOURCE_ONCE);
    if (result == 0)
        result = model_init(&model, &reader, seed, from ? &heir : NULL);
    if (result == 0)
        result = model_save(&model, path);
    reader_close(&reader);
    model_free(&model);
    model_free(&old);
    return tool_finish(result);
}
