#include "model/layer.h"

#include <string.h>

#include "base/error.h"
#include "tensor/schema.h"

static const struct {
    const char *name, *form;
    size_t least_arguments, most_arguments;
    size_t least_size, most_size;
} kinds[LAYER_KINDS] = {
    [LAYER_GRAY] = {.name = "gray"},
    [LAYER_NORM] = {.name = "norm"},
    [LAYER_SPLICE] = {"splice", ":N, for N frames on each side", 1, 1, 0, MOST_CONTEXT},
    [LAYER_DENSE] = {"dense", " or dense:N, for N outputs", 0, 1, 1, MOST_ROW_VALUES},
    [LAYER_CONV] = {"conv", ":N:K, for N filters of K by K pixels", 2, 2, 1, MOST_ROW_VALUES},
    [LAYER_MAXPOOL] = {"maxpool", ":N, for windows of N by N pixels", 1, 1, 1, MOST_WINDOW},
    [LAYER_BATCHNORM] = {.name = "batchnorm"},
    [LAYER_DROPOUT] = {"dropout", ":P, with P at least 0 and below 1", 1, 1, 0, 0},
    [LAYER_RELU] = {.name = "relu"},
    [LAYER_GELU] = {.name = "gelu"},
    [LAYER_SIGMOID] = {.name = "sigmoid"},
    [LAYER_TANH] = {.name = "tanh"},
    [LAYER_SOFTMAX] = {.name = "softmax"},
};

struct extent extent_of(const struct shape *shape)
{
    if (shape->rank == 1)
        return (struct extent){1, 1, shape->axis[0]};
    return (struct extent){shape->axis[0], shape->axis[1], shape->rank == 3 ? shape->axis[2] : 1};
}

static int parse_size(const char *text, const char *letter, size_t least, size_t most, size_t *size)
{
    uint64_t value;
    if (!parse_whole(text, &value) || value < least || value > most)
        return failure_as(STATUS_USAGE, "%s must be a whole number from %zu to %zu", letter, least,
                          most);
    *size = value;
    return 0;
}

static int parse_arguments(struct layer *layer, char *const *arguments, size_t count)
{
    enum layer_kind kind = layer->kind;
    bool sound = count >= kinds[kind].least_arguments && count <= kinds[kind].most_arguments;
    if (sound && kind == LAYER_DROPOUT)
        sound = parse_real(arguments[0], &layer->chance) && layer->chance >= 0 && layer->chance < 1;
    if (!sound)
        return failure_as(STATUS_USAGE, "write it as %s%s", kinds[kind].name,
                          kinds[kind].form ? kinds[kind].form : " alone");
    if (count == 0 || kind == LAYER_DROPOUT)
        return 0;
    if (count == 2 && parse_size(arguments[1], "K", 1, MOST_KERNEL, &layer->kernel) < 0)
        return -1;
    return parse_size(arguments[0], "N", kinds[kind].least_size, kinds[kind].most_size,
                      &layer->size);
}

int layer_parse(struct layer *layer, const char *word)
{
    struct short_text copy;
    bool whole = (size_t)snprintf(copy.text, sizeof copy.text, "%s", word) < sizeof copy.text;
    char *rest = copy.text, *name = strsep(&rest, ":"), *arguments[3] = {0};
    size_t count = 0;
    while (rest && count < COUNT_OF(arguments))
        arguments[count++] = strsep(&rest, ":");

    for (enum layer_kind kind = 0; whole && kind < LAYER_KINDS; kind++) {
        if (strcmp(name, kinds[kind].name) == 0) {
            *layer = (struct layer){.kind = kind};
            return parse_arguments(layer, arguments, count) < 0 ? failure_in("%s", word) : 0;
        }
    }
    return failure_as(STATUS_USAGE, "%s: no such layer; nn-init --help lists them", word);
}

struct short_text layer_text(const struct layer *layer)
{
    struct short_text result;
    const char *name = kinds[layer->kind].name;
    if (layer->kind == LAYER_DROPOUT)
        snprintf(result.text, sizeof result.text, "%s:%.32s", name,
                 double_text(layer->chance).text);
    else if (layer->kind == LAYER_CONV)
        snprintf(result.text, sizeof result.text, "%s:%zu:%zu", name, layer->size, layer->kernel);
    else if (layer->size || layer->kind == LAYER_SPLICE)
        snprintf(result.text, sizeof result.text, "%s:%zu", name, layer->size);
    else
        snprintf(result.text, sizeof result.text, "%s", name);
    return result;
}

int layer_connect(struct layer *layer, const struct shape *input)
{
    struct extent image = extent_of(input);
    struct short_text given = shape_text(input);
    enum layer_kind kind = layer->kind;
    size_t size = layer->size;
    if ((kind == LAYER_GRAY || kind == LAYER_CONV || kind == LAYER_MAXPOOL) && input->rank == 1)
        return failure("needs an image, but its input is a vector of %s values", given.text);
    if (kind == LAYER_GRAY && image.channels != 1 && image.channels != 3)
        return failure("needs 1 or 3 channels, but its input is %s", given.text);
    if (kind == LAYER_MAXPOOL && (size > image.height || size > image.width))
        return failure("needs at least %zux%zu pixels, but its input is %s", size, size,
                       given.text);

    layer->input = layer->output = *input;
    if (kind == LAYER_GRAY)
        layer->output = (struct shape){3, {image.height, image.width, 1}};
    else if (kind == LAYER_SPLICE)
        layer->output = (struct shape){3, {2 * size + 1, shape_size(input), 1}};
    else if (kind == LAYER_DENSE)
        layer->output = (struct shape){1, {size}};
    else if (kind == LAYER_CONV)
        layer->output = (struct shape){3, {image.height, image.width, size}};
    else if (kind == LAYER_MAXPOOL)
        layer->output =
            (struct shape){3, {image.height / size, image.width / size, image.channels}};
    if (shape_size(&layer->output) > MOST_ROW_VALUES)
        return failure("makes %s of its input %s, past the limit of %d values a row",
                       shape_text(&layer->output).text, given.text, MOST_ROW_VALUES);
    return 0;
}

size_t layer_declare(const struct layer *layer, struct parameter *parameters)
{
    size_t channels = extent_of(&layer->input).channels;
    if (layer->kind == LAYER_BATCHNORM) {
        struct shape shape = {1, {channels}};
        parameters[WEIGHT] = (struct parameter){"weight", PARAMETER_SCALE, .shape = shape};
        parameters[BIAS] = (struct parameter){"bias", PARAMETER_BIAS, .shape = shape};
        parameters[RUNNING_MEAN] = (struct parameter){"mean", PARAMETER_MEAN, .shape = shape};
        parameters[RUNNING_VARIANCE] =
            (struct parameter){"variance", PARAMETER_VARIANCE, .shape = shape};
        return 4;
    }
    if (!layer_has_matrix(layer))
        return 0;
    struct shape dense = {2, {layer->size, shape_size(&layer->input)}};
    struct shape conv = {4, {layer->size, layer->kernel, layer->kernel, channels}};
    parameters[WEIGHT] = (struct parameter){"weight", PARAMETER_MATRIX,
                                            .shape = layer->kind == LAYER_DENSE ? dense : conv};
    parameters[BIAS] = (struct parameter){"bias", PARAMETER_BIAS, .shape = {1, {layer->size}}};
    return 2;
}
