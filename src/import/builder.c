#include "import/builder.h"

#include <float.h>
#include <stdarg.h>
#include <string.h>

#include "kernels/network/batchnorm.h"
#include "model/graph.h"
#include "tensor/moments.h"

int builder_start(struct builder *builder, struct model *model)
{
    *builder = (struct builder){
        model, arena_allocate(&model->arena, MOST_LAYERS, sizeof *builder->operations), .count = 1};
    if (!builder->operations)
        return -1;
    builder->operations->output.shape = model->schema.shape;
    return schema_check(&model->schema);
}

static int connect(struct builder *builder, struct operation *input, struct operation *addend,
                   const char *word)
{
    if (builder->count == MOST_LAYERS)
        return failure("makes more than %d layers", MOST_LAYERS);
    struct operation *new = &builder->operations[builder->count];
    struct layer *layer = &new->layer;
    *new = (struct operation){.output.shape = input->output.shape,
                              .input = input,
                              addend,
                              input,
                              .epsilon = BATCHNORM_EPSILON};
    if (layer_parse(layer, word) < 0)
        return failure("%s", error_message()); /* which is no mistake of the command line's */
    layer->input = &input->output;
    layer->addend = addend ? &addend->output : NULL;
    layer->output = &new->output;
    if (layer->type->connect && layer->type->connect(layer, builder->model) < 0)
        return failure("%s: %s", word, error_message());
    if (shape_size(&new->output.shape) > MOST_ROW_VALUES)
        return failure("%s: is past the limit of %d values a row", word, MOST_ROW_VALUES);
    return 0;
}

struct operation *builder_apply(struct builder *builder, struct operation *input,
                                const char *format, ...)
{
    char word[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    return input && connect(builder, input, NULL, word) == 0
               ? &builder->operations[builder->count++]
               : NULL;
}

struct operation *builder_add(struct builder *builder, struct operation *one,
                              struct operation *other)
{
    if (!one || !other)
        return NULL;
    struct extent extents[] = {extent_of(&one->output.shape), extent_of(&other->output.shape)};
    if (one == other || memcmp(&extents[0], &extents[1], sizeof *extents) != 0) {
        failure("adds %s to %s, but a sum must be of two paths of one shape",
                shape_text(&one->output.shape).text, shape_text(&other->output.shape).text);
        return NULL;
    }
    if (connect(builder, one, other, "end") < 0)
        return NULL;
    while (one != other)
        *(one > other ? &one : &other) = (one > other ? one : other)->dominator;
    builder->operations[builder->count].dominator = one;
    return &builder->operations[builder->count++];
}

int builder_give(struct builder *builder, struct operation *operation, size_t which,
                 const struct foreign *tensor)
{
    struct parameter parameters[MOST_LAYER_PARAMETERS];
    operation->layer.type->declare(&operation->layer, builder->model, parameters);
    const struct shape *ours = &parameters[which].shape;
    const size_t *axis = ours->axis;
    struct foreign wanted = {.rank = ours->rank, .axis = {axis[0], axis[1]}};
    if (ours->rank == 4)
        wanted = (struct foreign){.rank = 4, .axis = {axis[0], axis[3], axis[1], axis[2]}};
    if (ours->rank == 2 && operation->inputs_by_outputs)
        wanted = (struct foreign){.rank = 2, .axis = {axis[1], axis[0]}};
    if (foreign_check(tensor) < 0)
        return -1;
    if (ours->rank == 1 ? foreign_count(tensor) != axis[0]
                        : tensor->rank != wanted.rank ||
                              memcmp(tensor->axis, wanted.axis, sizeof wanted.axis) != 0)
        return failure("'%s' has the shape %s, but %s needs %s", tensor->name,
                       foreign_shape_text(tensor).text, layer_text(&operation->layer).text,
                       foreign_shape_text(&wanted).text);
    operation->tensors[which] = *tensor;
    return 0;
}

static struct scaling *begin_scaling(struct builder *builder, struct scaling *scaling, size_t count)
{
    struct arena *arena = &builder->model->arena;
    if (scaling->count)
        return scaling;
    *scaling = (struct scaling){count, arena_allocate(arena, count, sizeof(double)),
                                arena_allocate(arena, count, sizeof(double))};
    for (size_t i = 0; !arena->failed && i < count; i++)
        scaling->scale[i] = 1;
    return arena->failed ? NULL : scaling;
}

struct scaling *builder_inputs(struct builder *builder)
{
    return begin_scaling(builder, &builder->inputs,
                         moments_features_of(&builder->operations->output.shape));
}

struct scaling *builder_targets(struct builder *builder, size_t count)
{
    return begin_scaling(builder, &builder->targets, count);
}

struct wording {
    struct buffer text;
    size_t count;
};

static int say(struct wording *wording, const char *word)
{
    wording->count++;
    return buffer_append(&wording->text, word, strlen(word)) < 0
               ? -1
               : buffer_append(&wording->text, " ", 1);
}

/* The words for all that lies after `first` on the way to `last`, which it dominates. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are layers
static int say_path(struct wording *wording, const struct operation *first, struct operation *last)
{
    if (last == first)
        return 0;
    if (last->place)
        return failure("its sums cross one another, and do not nest as residual blocks do");
    const struct operation *fork = last->dominator;
    struct operation *path = last->input == fork ? last->addend : last->input;
    struct operation *shortcut = last->input == fork ? last->input : last->addend;
    if (say_path(wording, first, last->dominator) < 0)
        return -1;
    if (last->addend && (say(wording, "residual") < 0 || say_path(wording, fork, path) < 0 ||
                         (shortcut != fork && say(wording, "shortcut") < 0) ||
                         say_path(wording, fork, shortcut) < 0))
        return -1;
    last->place = wording->count + 1;
    return say(wording, layer_text(&last->layer).text);
}

/* Where our weight `place` lies among theirs, whose images have their channels first. */
static size_t their_place(const struct operation *operation, const struct parameter *parameter,
                          size_t place)
{
    size_t outputs = parameter->shape.axis[0], inputs = parameter->count / outputs;
    size_t output = place / inputs, input = place % inputs;
    size_t channels = extent_of(&operation->input->output.shape).channels;
    if (parameter->shape.rank == 4 || operation->channels_first)
        input = input % channels * (inputs / channels) + input / channels;
    return operation->inputs_by_outputs ? input * outputs + output : output * inputs + input;
}

static int fill(const struct model *model, const struct operation *operation)
{
    const struct layer *layer = &model->layers[operation->place - 1];
    for (size_t which = 0; which < layer->parameter_count; which++) {
        const struct parameter *parameter = &layer->parameters[which];
        const struct foreign *tensor = &operation->tensors[which];
        bool variance = parameter->role == PARAMETER_VARIANCE;
        double shift = variance ? operation->epsilon - BATCHNORM_EPSILON : 0;
        for (size_t i = 0; tensor->name && i < parameter->count; i++) {
            double value = shift + foreign_at(tensor, parameter->shape.rank > 1
                                                          ? their_place(operation, parameter, i)
                                                          : i);
            if (!(fabs(value) <= FLT_MAX) || (variance && value <= -BATCHNORM_EPSILON))
                return failure("'%s' holds %g, which no %s can be", tensor->name, value,
                               parameter->name);
            model->weights[parameter->offset + i] = (float)value;
        }
    }
    return 0;
}

static int lay_out(struct builder *builder, struct operation *last, bool softmax)
{
    struct wording wording = {0};
    bool failed = (builder->gray && say(&wording, "gray") < 0) ||
                  (builder->inputs.count && say(&wording, "norm") < 0) ||
                  say_path(&wording, builder->operations, last) < 0 ||
                  (softmax && say(&wording, "softmax") < 0) ||
                  buffer_append(&wording.text, "", 1) < 0 ||
                  graph_parse(builder->model, (const char *[]){wording.text.bytes}, 1) < 0;
    buffer_free(&wording.text);
    if (!failed && wording.count == 0)
        return failure("it has no layers");
    return failed || model_lay_out(builder->model) < 0 ? failure("%s", error_message()) : 0;
}

static int copy_scaling(struct scaling *to, const struct scaling *from)
{
    for (size_t i = 0; i < to->count; i++) {
        to->mean[i] = from->mean[i];
        to->scale[i] = from->scale[i];
        if (!isfinite(to->mean[i]) || !isnormal(to->scale[i]))
            return failure("it scales its inputs or outputs by 0, or by no finite number");
    }
    return 0;
}

int builder_finish(struct builder *builder, struct operation *last, bool softmax)
{
    struct model *model = builder->model;
    if (lay_out(builder, last, softmax) < 0 || !builder_targets(builder, model->targets.count) ||
        copy_scaling(&model->inputs, &builder->inputs) < 0 ||
        copy_scaling(&model->targets, &builder->targets) < 0)
        return -1;
    for (size_t i = 1; i < builder->count; i++)
        if (builder->operations[i].place && fill(model, &builder->operations[i]) < 0)
            return -1;
    for (size_t i = 0; i < model->classes.count; i++)
        model->class_rows[i] = 1;
    model->lineage.origin = model_hash(model);
    return 0;
}
