#include "model/layer.h"

#include <string.h>

#include "base/error.h"
#include "model/model.h"

const struct layer_type *const layer_types[] = {
    &members_layer, &gray_layer,  &norm_layer,     &splice_layer,   &embed_layer,
    &whiten_layer,  &dense_layer, &conv_layer,     &maxpool_layer,  &avgpool_layer,
    &tdnn_layer,    &gru_layer,   &lstm_layer,     &timepool_layer, &batchnorm_layer,
    &dropout_layer, &relu_layer,  &gelu_layer,     &sigmoid_layer,  &tanh_layer,
    &softmax_layer, &ctc_layer,   &residual_layer, &shortcut_layer, &repeat_layer,
    &end_layer,     NULL,
};

struct extent extent_of(const struct shape *shape)
{
    if (shape->rank == 1)
        return (struct extent){1, 1, shape->axis[0]};
    return (struct extent){shape->axis[0], shape->axis[1], shape->rank == 3 ? shape->axis[2] : 1};
}

bool layer_is_global(const struct layer *layer)
{
    struct extent image = extent_of(&layer->input->shape);
    struct window window = layer->window;
    return window.height == image.height && window.width == image.width && window.pad == 0;
}

int layer_needs_image(const struct layer *layer)
{
    const struct shape *shape = &layer->input->shape;
    if (shape->rank > 1)
        return 0;
    return failure("needs an image, but its input is a vector of %s values",
                   shape_text(shape).text);
}

int layer_needs_time(const struct layer *layer, const struct model *model)
{
    if (!model->schema.sequences)
        return failure("needs sequences of frames, but each row of the data stands alone");
    if (layer->input->frames_a_row == WHOLE_ITEM)
        return failure("needs an item's rows, but timepool has already made them one");
    return 0;
}

int layer_slide_window(struct layer *layer, size_t pad_after, size_t channels)
{
    struct extent image = extent_of(&layer->input->shape);
    struct window window = layer->window;
    size_t pads = window.pad + pad_after;
    if (window.height > image.height + pads || window.width > image.width + pads)
        return failure("needs at least %zux%zu pixels, but its input is %s", window.height - pads,
                       window.width - pads, shape_text(&layer->input->shape).text);
    size_t height = (image.height + pads - window.height) / window.stride + 1;
    size_t width = (image.width + pads - window.width) / window.stride + 1;
    layer->output->shape = (struct shape){3, {height, width, channels}};
    return 0;
}

size_t layer_settle(struct layer *layer, size_t argument, size_t usual)
{
    size_t value = layer_get(layer, argument, usual);
    if (value == usual)
        layer->arguments[argument] = NAN;
    return value;
}

static size_t argument_count(const struct layer_type *type)
{
    size_t count = 0;
    while (count < MOST_ARGUMENTS && type->arguments[count].letter)
        count++;
    return count;
}

static void append(struct short_text *to, const char *text)
{
    size_t used = strlen(to->text), length = smaller(strlen(text), sizeof to->text - 1 - used);
    memcpy(to->text + used, text, length);
    to->text[used + length] = '\0';
}

static void append_argument(struct short_text *to, const struct argument *argument,
                            const char *value)
{
    append(to, ":");
    append(to, argument->key ? argument->key : "");
    if (argument->is_flag)
        return;
    append(to, argument->key ? "=" : "");
    append(to, value);
}

struct short_text layer_text(const struct layer *layer)
{
    struct short_text result = {""};
    append(&result, layer->type->name);
    for (size_t i = 0; i < argument_count(layer->type); i++)
        if (layer_has(layer, i))
            append_argument(&result, &layer->type->arguments[i],
                            double_text(layer->arguments[i]).text);
    return result;
}

struct short_text layer_usage(const struct layer_type *type)
{
    struct short_text result = {""};
    append(&result, type->name);
    for (size_t i = 0; i < argument_count(type); i++) {
        const struct argument *argument = &type->arguments[i];
        bool optional = argument->optional || argument->key;
        append(&result, optional ? "[" : "");
        append_argument(&result, argument, argument->letter);
        append(&result, optional ? "]" : "");
    }
    return result;
}

static int miswritten(const struct layer_type *type)
{
    if (!type->meaning)
        return failure_as(STATUS_USAGE, "write it as %s alone", type->name);
    return failure_as(STATUS_USAGE, "write it as %s, for %s", layer_usage(type).text,
                      type->meaning);
}

/* `text` is "key=N", a flag, or else the N that has the place `position` in the word. */
static int parse_argument(struct layer *layer, char *text, size_t position)
{
    const struct layer_type *type = layer->type;
    const char *key = strchr(text, '=') ? strsep(&text, "=") : NULL;
    for (size_t i = 0; i < argument_count(type); i++) {
        const struct argument *argument = &type->arguments[i];
        if (argument->is_flag && !key && !layer_has(layer, i) && strcmp(text, argument->key) == 0) {
            layer->arguments[i] = 1;
            return 0;
        }
        bool meant = argument->key ? key && strcmp(key, argument->key) == 0 : !key && i == position;
        if (!meant || argument->is_flag || layer_has(layer, i))
            continue;
        double *value = &layer->arguments[i];
        if (argument->is_chance)
            return parse_real(text, value) && *value >= 0 && *value < 1 ? 0 : miswritten(type);
        uint64_t whole;
        if (!parse_whole(text, &whole) || whole < argument->least || whole > argument->most)
            return failure_as(STATUS_USAGE, "%s must be a whole number from %zu to %zu",
                              argument->letter, argument->least, argument->most);
        *value = (double)whole;
        return 0;
    }
    return miswritten(type);
}

static int parse_arguments(struct layer *layer, char *rest)
{
    const struct layer_type *type = layer->type;
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        layer->arguments[i] = NAN;
    for (size_t position = 0; rest; position++)
        if (parse_argument(layer, strsep(&rest, ":"), position) < 0)
            return -1;
    for (size_t i = 0; i < argument_count(type); i++)
        if (!layer_has(layer, i) && !type->arguments[i].optional && !type->arguments[i].key)
            return miswritten(type);
    return 0;
}

int layer_parse(struct layer *layer, const char *word)
{
    struct short_text copy;
    bool whole = (size_t)snprintf(copy.text, sizeof copy.text, "%s", word) < sizeof copy.text;
    char *rest = copy.text, *name = strsep(&rest, ":");
    for (const struct layer_type *const *type = layer_types; whole && *type; type++) {
        if (strcmp(name, (*type)->name) == 0) {
            *layer = (struct layer){.type = *type};
            return parse_arguments(layer, rest) < 0 ? failure_in("%s", word) : 0;
        }
    }
    return failure_as(STATUS_USAGE, "%s: no such layer; nn-init --help lists them", word);
}
