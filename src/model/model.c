#include "model/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "tensor/moments.h"

int model_add_layers(struct model *model, const char *words)
{
    if (!model->layers)
        model->layers = arena_allocate(&model->arena, MOST_LAYERS, sizeof *model->layers);
    char *copy = model->layers ? duplicate(words) : NULL, *rest = copy;
    int result = copy ? 0 : -1;
    for (char *word; result == 0 && (word = strsep(&rest, " \t\n"));) {
        if (*word && model->layer_count == MOST_LAYERS)
            result = failure_as(STATUS_USAGE, "more than %d layers", MOST_LAYERS);
        else if (*word)
            result = layer_parse(&model->layers[model->layer_count++], word);
    }
    free(copy);
    return result;
}

const struct layer *model_find(const struct model *model, enum layer_kind kind)
{
    for (size_t i = 0; i < model->layer_count; i++)
        if (model->layers[i].kind == kind)
            return &model->layers[i];
    return NULL;
}

size_t model_output_count(const struct model *model)
{
    return schema_has_labels(&model->schema) ? model->classes.count : model->schema.target_count;
}

size_t model_context(const struct model *model)
{
    const struct layer *splice = model_find(model, LAYER_SPLICE);
    return splice ? splice->size : 0;
}

static int check_place(const struct model *model, const struct layer *layer)
{
    bool first = layer == model->layers, last = layer + 1 == model->layers + model->layer_count;
    if (layer_is_input(layer) && model_find(model, layer->kind) != layer)
        return failure("may appear only once");
    if (layer_is_input(layer) && !first && !layer_is_input(layer - 1))
        return failure("is an input layer, and must come before %s", layer_text(layer - 1).text);
    if (layer->kind == LAYER_GRAY && !first)
        return failure("must be the first layer");
    if (layer->kind == LAYER_SPLICE && !model->schema.sequences)
        return failure("needs sequences of frames, but each row of the data stands alone");
    if (layer->kind == LAYER_SOFTMAX && !last)
        return failure("must be the last layer");
    if (layer->kind == LAYER_SOFTMAX && !schema_has_labels(&model->schema))
        return failure("needs class labels, but the data has numeric targets; leave it out");
    if (layer->kind == LAYER_SOFTMAX && model->classes.count < 2)
        return failure("needs at least two classes, but the data has %zu", model->classes.count);
    return 0;
}

static int connect_layers(struct model *model)
{
    struct shape shape = model->schema.shape;
    size_t outputs = model_output_count(model);
    if (outputs == 0)
        return failure("the data has no labels or targets to learn");
    for (size_t i = 0; i < model->layer_count; i++) {
        struct layer *layer = &model->layers[i];
        if (layer->kind == LAYER_DENSE && layer->size == 0)
            layer->size = outputs;
        if (check_place(model, layer) < 0 || layer_connect(layer, &shape) < 0)
            return failure_in("layer %zu, %s", i + 1, layer_text(layer).text);
        shape = layer->output;
    }
    if (shape_size(&shape) != outputs)
        return failure("the last layer gives %s values, but the data has %zu %s; a bare 'dense' is "
                       "as wide as that",
                       shape_text(&shape).text, outputs,
                       schema_has_labels(&model->schema) ? "classes" : "targets");
    return 0;
}

static int list_parameters(struct model *model)
{
    model->parameters = arena_allocate(&model->arena, model->layer_count * MOST_LAYER_PARAMETERS,
                                       sizeof *model->parameters);
    if (!model->parameters)
        return -1;
    for (size_t place = 1; place <= model->layer_count; place++) {
        struct layer *layer = &model->layers[place - 1];
        struct parameter *own = model->parameters + model->parameter_count;
        layer->parameters = own;
        layer->parameter_count = layer_declare(layer, own);
        model->parameter_count += layer->parameter_count;
        for (size_t i = 0; i < layer->parameter_count; i++) {
            own[i].layer = place;
            own[i].count = smaller(shape_size(&own[i].shape), MOST_WEIGHTS);
        }
    }
    return 0;
}

/* Returns where the section ends. */
static size_t place_section(struct model *model, enum section section, size_t offset)
{
    for (size_t i = 0; i < model->parameter_count; i++) {
        struct parameter *parameter = &model->parameters[i];
        if (section_of(parameter) == section) {
            parameter->offset = offset;
            offset += parameter->count;
        }
    }
    return offset;
}

static int place_weights(struct model *model)
{
    model->matrix_count = place_section(model, SECTION_MATRICES, 0);
    model->trained_count = place_section(model, SECTION_VECTORS, model->matrix_count);
    model->weight_count = place_section(model, SECTION_STATISTICS, model->trained_count);
    if (model->matrix_count == 0)
        return failure("there is nothing to train: the model needs a dense or conv layer");
    if (model->weight_count > MOST_WEIGHTS)
        return failure("the model is past the limit of %d weights", MOST_WEIGHTS);
    return 0;
}

static struct scaling allocate_scaling(struct arena *arena, size_t count)
{
    return (struct scaling){count, arena_allocate(arena, count, sizeof(double)),
                            arena_allocate(arena, count, sizeof(double))};
}

int model_lay_out(struct model *model)
{
    if (connect_layers(model) < 0 || list_parameters(model) < 0 || place_weights(model) < 0)
        return -1;
    /* Splicing only repeats frames, so norm sees the same features on either side of it. */
    const struct layer *gray = model_find(model, LAYER_GRAY);
    size_t features = moments_features_of(gray ? &gray->output : &model->schema.shape);
    struct arena *arena = &model->arena;
    model->inputs = allocate_scaling(arena, model_find(model, LAYER_NORM) ? features : 0);
    model->targets = allocate_scaling(arena, model->schema.target_count);
    model->class_rows = arena_allocate(arena, model->classes.count, sizeof *model->class_rows);
    model->weights = arena_allocate(arena, model->weight_count, sizeof *model->weights);
    return arena->failed ? -1 : 0;
}

int model_start_optimizer(struct model *model, enum optimizer optimizer)
{
    model->optimizer = optimizer;
    model->optimizer_steps = 0;
    model->first_loss = 0;
    model->moments = arena_allocate(&model->arena, model_moment_count(model), sizeof(float));
    return model->moments ? 0 : -1;
}

void model_copy_state(struct model *to, const struct model *from)
{
    memcpy(to->weights, from->weights, to->weight_count * sizeof *to->weights);
    to->lineage = from->lineage;
    if (to->moments && from->moments) {
        memcpy(to->moments, from->moments, model_moment_count(to) * sizeof *to->moments);
        to->optimizer_steps = from->optimizer_steps;
    }
}

void model_free(struct model *model)
{
    schema_free(&model->schema);
    names_free(&model->classes);
    arena_free(&model->arena);
    *model = (struct model){0};
}

static uint64_t hash_scaling(uint64_t hash, const struct scaling *scaling)
{
    hash = hash_bytes(hash, scaling->mean, scaling->count * sizeof *scaling->mean);
    return hash_bytes(hash, scaling->scale, scaling->count * sizeof *scaling->scale);
}

/* One seed gives the same numbers to many models, so what they mean is part of the hash. */
uint64_t model_hash(const struct model *model)
{
    uint64_t hash = hash_scaling(hash_scaling(0, &model->inputs), &model->targets);
    for (size_t i = 0; i < model->layer_count; i++) {
        struct short_text word = layer_text(&model->layers[i]);
        hash = hash_bytes(hash, word.text, strlen(word.text));
    }
    for (size_t i = 0; i < model->classes.count; i++)
        hash = hash_bytes(hash, model->classes.name[i], strlen(model->classes.name[i]));
    return hash_bytes(hash, model->weights, model->weight_count * sizeof *model->weights);
}

int model_accepts(const struct model *model, const struct schema *schema, bool answers)
{
    if (schema_match_rows(schema, &model->schema, "the model") < 0)
        return -1;
    if (model_context(model) && !schema->sequences)
        return failure("each row stands alone here, but the model splices sequences of frames");
    return answers ? schema_match_answers(schema, &model->schema, "the model") : 0;
}

bool fraction_parse(const char *text, struct fraction *fraction)
{
    struct short_text copy;
    snprintf(copy.text, sizeof copy.text, "%s", text);
    char *count = copy.text, *number = strsep(&count, "/");
    return count && parse_whole(number, &fraction->number) &&
           parse_whole(count, &fraction->count) && fraction->number >= 1 &&
           fraction->number <= fraction->count && fraction->count <= UINT32_MAX;
}

struct short_text fraction_text(struct fraction fraction)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "/%" PRIu64, fraction.number,
             fraction.count);
    return result;
}
