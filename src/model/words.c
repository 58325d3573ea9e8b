/* Between the words of nn-init(1) and a model's list of layers, in which repeats are spelt out. */
#include <stdlib.h>
#include <string.h>

#include "model/graph.h"

#define misuse(...) failure_as(STATUS_USAGE, __VA_ARGS__)

enum { MOST_NESTING = 16 };

struct open_block {
    struct layer opener;
    size_t first; /* the place of a residual's own word, or of the first layer to repeat */
    bool has_shortcut;
};

struct parser {
    struct model *model;
    struct open_block blocks[MOST_NESTING];
    size_t depth;
};

static int append(struct model *model, const struct layer *layer)
{
    if (model->layer_count == MOST_LAYERS)
        return misuse("makes more than %d layers", MOST_LAYERS);
    model->layers[model->layer_count++] = *layer;
    return 0;
}

static int open_block(struct parser *parser, const struct layer *layer)
{
    if (parser->depth == MOST_NESTING)
        return misuse("blocks may be nested at most %d deep", MOST_NESTING);
    parser->blocks[parser->depth++] =
        (struct open_block){*layer, .first = parser->model->layer_count};
    return layer->type == &repeat_layer ? 0 : append(parser->model, layer);
}

static int repeat(struct model *model, const struct open_block *block)
{
    size_t length = model->layer_count - block->first, times = layer_get(&block->opener, 0, 1);
    for (size_t i = 0; i < (times - 1) * length; i++)
        if (append(model, &model->layers[block->first + i]) < 0)
            return -1;
    return 0;
}

/* `layer` is a shortcut or an end. */
static int close_path(struct parser *parser, const struct layer *layer)
{
    struct model *model = parser->model;
    struct open_block *block = parser->depth ? &parser->blocks[parser->depth - 1] : NULL;
    bool residual = block && block->opener.type == &residual_layer;
    if (layer->type == &shortcut_layer && (!residual || block->has_shortcut))
        return misuse("belongs once in a residual block, between its two paths");
    if (!block)
        return misuse("has no residual or repeat to close");
    if (model->layer_count == block->first + residual)
        return misuse("the %s before it has no layers", block->opener.type->name);
    block->has_shortcut = true;
    parser->depth -= layer->type == &end_layer;
    return residual ? append(model, layer) : repeat(model, block);
}

static int parse_word(struct parser *parser, const char *word)
{
    struct layer layer;
    size_t place = parser->model->layer_count + 1;
    if (layer_parse(&layer, word) < 0)
        return -1;
    bool opens = layer.type == &residual_layer || layer.type == &repeat_layer;
    bool closes = layer.type == &shortcut_layer || layer.type == &end_layer;
    int result = opens    ? open_block(parser, &layer)
                 : closes ? close_path(parser, &layer)
                          : append(parser->model, &layer);
    return result < 0 ? failure_in("layer %zu, %s", place, word) : 0;
}

static int parse_text(struct parser *parser, const char *text)
{
    char *copy = duplicate(text), *rest = copy;
    int result = copy ? 0 : -1;
    for (char *word; result == 0 && (word = strsep(&rest, " \t\n"));)
        result = *word ? parse_word(parser, word) : 0;
    free(copy);
    return result;
}

int graph_parse(struct model *model, const char *const *texts, size_t count)
{
    struct parser parser = {.model = model};
    model->layers = arena_allocate(&model->arena, MOST_LAYERS, sizeof *model->layers);
    int result = model->layers ? 0 : -1;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = parse_text(&parser, texts[i]);
    if (result < 0 || parser.depth == 0)
        return result;
    const struct open_block *open = &parser.blocks[parser.depth - 1];
    return misuse("layer %zu, %s: is left open; close it with 'end'", open->first + 1,
                  layer_text(&open->opener).text);
}

int graph_add_embed(struct model *model)
{
    struct layer *first = model->layers + (model_first_layer(model) - model->layers), embed;
    if (model_find(model, &embed_layer))
        return 0;
    if (layer_parse(&embed, "embed") < 0 ||
        (first->type != &norm_layer && append(model, &embed) < 0))
        return -1;
    if (first->type != &norm_layer)
        memmove(first + 1, first,
                (size_t)(model->layers + model->layer_count - 1 - first) * sizeof *first);
    *first = embed;
    return 0;
}

char *graph_text(const struct model *model)
{
    char *text = allocate(model->layer_count + 1, sizeof(struct short_text)), *end = text;
    for (size_t i = 0; text && i < model->layer_count; i++)
        end += sprintf(end, "%s%s", i ? " " : "", layer_text(&model->layers[i]).text);
    return text;
}
