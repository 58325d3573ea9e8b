#include "model/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "model/graph.h"
#include "tensor/moments.h"

const struct layer *model_find(const struct model *model, const struct layer_type *type)
{
    for (size_t i = 0; i < model->layer_count; i++)
        if (model->layers[i].type == type)
            return &model->layers[i];
    return NULL;
}

size_t model_output_count(const struct model *model)
{
    return schema_has_labels(&model->schema) ? model->classes.count : model->schema.target_count;
}

bool model_takes_images(const struct model *model)
{
    return model->schema.shape.rank > 1 && !model_find(model, &splice_layer) &&
           !model_takes_items(model);
}

bool model_takes_items(const struct model *model)
{
    for (size_t i = 0; i < model->layer_count; i++)
        if (model->layers[i].type->takes_items)
            return true;
    return false;
}

bool model_ends_in_softmax(const struct model *model)
{
    const struct layer_type *last = model->layers[model->layer_count - 1].type;
    return last == &softmax_layer || last == &ctc_layer;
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
        layer->parameter_count = layer->type->declare ? layer->type->declare(layer, model, own) : 0;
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
    const struct layer *members = model_find(model, &members_layer);
    model->members = members ? layer_get(members, 0, 1) : 1;
    model->weight_count =
        model->members * place_section(model, SECTION_STATISTICS, model->trained_count);
    const struct layer *whiten = model_find(model, &whiten_layer);
    if (model->matrix_count == (whiten ? whiten->parameters[WEIGHT].count : 0))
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
    if (encoder_lay_out(&model->encoder, &model->schema, &model->arena) < 0 ||
        graph_connect(model) < 0 || list_parameters(model) < 0 || place_weights(model) < 0)
        return -1;
    /* Splicing only repeats frames, so norm sees the same features on either side of it. */
    const struct layer *gray = model_find(model, &gray_layer);
    size_t features = moments_features_of(gray ? &gray->output->shape : &model->schema.shape);
    struct arena *arena = &model->arena;
    model->inputs = allocate_scaling(arena, model_find(model, &norm_layer) ? features : 0);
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

struct model model_member(const struct model *model, size_t number)
{
    struct model member = *model;
    member.members = 1;
    member.weight_count /= model->members;
    member.weights += number * member.weight_count;
    if (member.moments)
        member.moments += number * model_moment_count(&member);
    if (member.outer_momentum)
        member.outer_momentum += number * member.trained_count;
    return member;
}

void model_free(struct model *model)
{
    schema_free(&model->schema);
    names_free(&model->classes);
    names_free(&model->categories);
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
    const struct encoder *encoder = &model->encoder;
    if (encoder->field_count) {
        hash = hash_bytes(hash, encoder->fields, encoder->field_count * sizeof *encoder->fields);
        hash = hash_bytes(hash, encoder->knots, encoder->knot_count * sizeof *encoder->knots);
        hash = hash_bytes(hash, encoder->values, encoder->value_count * sizeof *encoder->values);
    }
    return hash_bytes(hash, model->weights, model->weight_count * sizeof *model->weights);
}

int model_accepts(const struct model *model, const struct schema *schema, bool answers)
{
    if (schema_match_rows(schema, &model->schema, "the model") < 0)
        return -1;
    if (model_context(model) && !schema->sequences)
        return failure("each row stands alone here, but the model splices sequences of frames");
    if (model_takes_items(model) && !schema->sequences)
        return failure("each row stands alone here, but the model takes sequences");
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
