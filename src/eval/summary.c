#include "eval/summary.h"

#include <string.h>

enum { INDENT = 2 };

/* Of a layer's word. `depth` counts the blocks that are open, and moves on past the layer. */
static int indent_of(const struct layer *layer, int *depth)
{
    *depth -= layer->type == &shortcut_layer || layer->type == &end_layer;
    int indent = INDENT * *depth;
    *depth += layer->type == &shortcut_layer || layer->type == &residual_layer;
    return indent;
}

static size_t weights_of(const struct layer *layer)
{
    size_t count = 0;
    for (size_t i = 0; i < layer->parameter_count; i++)
        count += layer->parameters[i].count;
    return count;
}

void summary_print(FILE *stream, const struct model *model)
{
    const struct layer *end = model->layers + model->layer_count;
    size_t word_width = strlen("layer"), shape_width = strlen("output");
    int depth = 0;
    for (const struct layer *layer = model->layers; layer < end; layer++)
        word_width = larger(word_width, indent_of(layer, &depth) + strlen(layer_text(layer).text));
    for (size_t i = 0; i < model->value_count; i++)
        shape_width = larger(shape_width, strlen(shape_text(&model->values[i].shape).text));

    int words = (int)word_width, shapes = (int)shape_width;
    fprintf(stream, "table\tplace  %-*s  %*s  %*s  %10s\n", words, "layer", shapes, "input", shapes,
            "output", "weights");
    for (const struct layer *layer = model->layers; layer < end; layer++) {
        int indent = indent_of(layer, &depth);
        fprintf(stream, "layer\t%5td  %*s%-*s  %*s  %*s  %10zu\n", layer - model->layers + 1,
                indent, "", words - indent, layer_text(layer).text, shapes,
                shape_text(&layer->input->shape).text, shapes,
                shape_text(&layer->output->shape).text, model->members * weights_of(layer));
    }
}
