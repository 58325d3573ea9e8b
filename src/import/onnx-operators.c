#include "import/onnx-operators.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static int apply(struct translation *it, struct operation *operation)
{
    it->result.maker = operation;
    it->result.shared = false;
    return operation ? 0 : -1;
}

/* A bias may be left out. */
static int give(struct translation *it, size_t which, size_t input)
{
    const struct term *term = &it->inputs[input];
    if (term->kind == TERM_ABSENT && which == BIAS &&
        it->result.maker->layer.type != &batchnorm_layer)
        return 0;
    if (term->kind != TERM_CONSTANT)
        return failure("its input %zu must be a constant", input + 1);
    return builder_give(it->builder, it->result.maker, which, &term->constant);
}

static int expect_image(const struct translation *it)
{
    if (it->result.rank == 4 && it->result.channels_first)
        return 0;
    return failure("needs images with their channels first");
}

static int expect_flat(const struct translation *it)
{
    return it->result.rank == 2 ? 0 : failure("needs rows that have been flattened");
}

/* An attribute's one value for all the axes, or `otherwise`; -1 where they differ. */
static int64_t uniform(const struct graph_node *node, const char *name, int64_t otherwise)
{
    const struct node_attribute *list = node_attribute(node, name);
    for (size_t i = 1; list && i < list->count; i++)
        if (list->integers[i] != list->integers[0])
            return -1;
    return list && list->count ? list->integers[0] : otherwise;
}

static bool lists(const struct node_attribute *list, const int64_t *values, size_t count)
{
    return list && list->count == count &&
           memcmp(list->integers, values, count * sizeof *values) == 0;
}

/*
 * Gives the options of a word such as conv or maxpool. Our own padding of an even side is uneven.
 */
static int window_options(const struct translation *it, int64_t side, bool convolves,
                          struct short_text *options)
{
    const struct node_attribute *automatic = node_attribute(it->node, "auto_pad");
    int64_t stride = uniform(it->node, "strides", 1), pad = uniform(it->node, "pads", 0);
    int64_t before = side / 2 - 1, after = side / 2;
    bool ours =
        convolves && side % 2 == 0 &&
        lists(node_attribute(it->node, "pads"), (int64_t[]){before, before, after, after}, 4);
    if (automatic && strcmp(automatic->text, "NOTSET") != 0 &&
        strcmp(automatic->text, "VALID") != 0)
        return failure("has auto_pad, which nnpipe lacks");
    if (side < 0 || stride < 0 || (pad < 0 && !ours))
        return failure("its window, strides or padding differ between sides, which nnpipe lacks");
    if (uniform(it->node, "dilations", 1) != 1 || node_integer(it->node, "ceil_mode", 0))
        return failure("has dilations or ceil_mode, which nnpipe lacks");
    snprintf(options->text, sizeof options->text,
             ours || (!pad && !convolves) ? ":stride=%" PRId64 : ":stride=%" PRId64 ":pad=%" PRId64,
             stride, pad);
    return expect_image(it);
}

static int convolve(struct translation *it)
{
    const struct foreign *filters = &it->inputs[1].constant;
    struct short_text options;
    if (filters->rank != 4 || node_integer(it->node, "group", 1) != 1)
        return failure("is grouped, or not over two axes, which nnpipe lacks");
    int64_t side = filters->axis[2] == filters->axis[3] ? (int64_t)filters->axis[2] : -1;
    if (window_options(it, side, true, &options) < 0 ||
        apply(it, builder_apply(it->builder, it->result.maker, "conv:%zu:%" PRId64 "%s",
                                filters->axis[0], side, options.text)) < 0)
        return -1;
    return give(it, WEIGHT, 1) < 0 ? -1 : give(it, BIAS, 2);
}

static int pool(struct translation *it)
{
    const char *word = strstr(it->node->operation, "Max") ? "maxpool" : "avgpool";
    int64_t side = uniform(it->node, "kernel_shape", -1);
    struct short_text options;
    if (starts_with(it->node->operation, "Global"))
        return expect_image(it) < 0
                   ? -1
                   : apply(it, builder_apply(it->builder, it->result.maker, "%s", word));
    if (window_options(it, side, false, &options) < 0)
        return -1;
    return apply(it, builder_apply(it->builder, it->result.maker, "%s:%" PRId64 "%s", word, side,
                                   options.text));
}

/* Its axes are an attribute up to operator set 17, and then an input. */
static int reduce(struct translation *it)
{
    const struct node_attribute *list = node_attribute(it->node, "axes");
    const struct foreign *input = &it->inputs[1].constant;
    bool given = it->inputs[1].kind == TERM_CONSTANT;
    if (expect_image(it) < 0 || (given && foreign_check(input) < 0))
        return -1;
    size_t count = given ? foreign_count(input) : list ? list->count : 0;
    bool height = false, width = false;
    for (size_t i = 0; count == 2 && i < count; i++) {
        double axis = given ? foreign_at(input, i) : (double)list->integers[i];
        height |= axis == 2 || axis == -2;
        width |= axis == 3 || axis == -1;
    }
    if (!height || !width)
        return failure("is over other axes than an image's height and width");
    it->result.rank = node_integer(it->node, "keepdims", 1) ? 4 : 2;
    return apply(it, builder_apply(it->builder, it->result.maker, "%s",
                                   strstr(it->node->operation, "Max") ? "maxpool" : "avgpool"));
}

static int normalise(struct translation *it)
{
    struct extent image = extent_of(&it->result.maker->output.shape);
    if (node_integer(it->node, "training_mode", 0))
        return failure("was exported in training; call eval() on the model first");
    if ((it->result.rank != 2 || image.height * image.width > 1) && expect_image(it) < 0)
        return -1;
    if (apply(it, builder_apply(it->builder, it->result.maker, "batchnorm")) < 0)
        return -1;
    double epsilon = node_real(it->node, "epsilon", 1e-5f);
    if (epsilon != 1e-5f)
        it->result.maker->epsilon = epsilon;
    for (size_t which = WEIGHT; which <= RUNNING_VARIANCE; which++)
        if (give(it, which, which + 1) < 0)
            return -1;
    return 0;
}

/* nn-export writes gray as a product with the three weights of luma. */
static bool is_gray(const struct translation *it)
{
    static const double luma[] = {0.299, 0.587, 0.114};
    const struct foreign *weights = &it->inputs[1].constant;
    const struct builder *builder = it->builder;
    bool is = builder->count == 1 && !builder->inputs.count && !it->result.shared &&
              it->result.rank == 4 && !it->result.channels_first &&
              builder->operations->output.shape.axis[2] == COUNT_OF(luma) &&
              weights->axis[0] == COUNT_OF(luma) && weights->axis[1] == 1 &&
              foreign_check(weights) == 0;
    for (size_t i = 0; is && i < COUNT_OF(luma); i++)
        is = fabs(foreign_at(weights, i) - luma[i]) < 1e-6;
    return is;
}

static int multiply(struct translation *it)
{
    const struct foreign *matrix = &it->inputs[1].constant;
    bool turned = !node_integer(it->node, "transB", 0);
    if (it->inputs[1].kind != TERM_CONSTANT || matrix->rank != 2 ||
        node_integer(it->node, "transA", 0) || node_real(it->node, "alpha", 1) != 1 ||
        node_real(it->node, "beta", 1) != 1)
        return failure("is not a plain product of the rows with a matrix of weights");
    if (is_gray(it)) {
        it->builder->gray = true;
        it->builder->operations->output.shape.axis[2] = 1;
        return 0;
    }
    if (expect_flat(it) < 0 || apply(it, builder_apply(it->builder, it->result.maker, "dense:%zu",
                                                       matrix->axis[turned])) < 0)
        return -1;
    it->result.maker->inputs_by_outputs = turned;
    it->result.maker->channels_first = it->result.channels_first;
    it->result.channels_first = false;
    return give(it, WEIGHT, 1) < 0 ? -1 : give(it, BIAS, 2);
}

static int activate(struct translation *it)
{
    const struct node_attribute *approximate = node_attribute(it->node, "approximate");
    if (approximate && strcmp(approximate->text, "none") != 0)
        return failure("is the form with tanh, and nnpipe has only the exact one");
    const char *name = it->node->operation;
    return apply(it, builder_apply(it->builder, it->result.maker, "%c%s",
                                   tolower((unsigned char)*name), name + 1));
}

static int take_softmax(struct translation *it)
{
    int64_t axis = node_integer(it->node, "axis", -1);
    it->result.softmax = true;
    return axis == 1 || axis == -1 ? expect_flat(it) : failure("is not over each row");
}

static int flatten(struct translation *it)
{
    it->result.rank = 2;
    return node_integer(it->node, "axis", 1) == 1 ? 0 : failure("does not keep the rows apart");
}

/* It may flatten the rows, or give them back the shape that they have for us. */
static int reshape(struct translation *it)
{
    const struct foreign *sizes = &it->inputs[1].constant;
    struct extent image = extent_of(&it->result.maker->output.shape);
    size_t rank = foreign_count(sizes);
    bool known = it->inputs[1].kind == TERM_CONSTANT;
    if (known && foreign_check(sizes) < 0)
        return -1;
    if (rank == 2 && (!known || foreign_at(sizes, 1) == -1 ||
                      foreign_at(sizes, 1) == (double)extent_size(image)))
        return flatten(it);
    if (rank != 4 || !known || it->result.channels_first ||
        foreign_at(sizes, 1) != (double)image.height ||
        foreign_at(sizes, 2) != (double)image.width ||
        foreign_at(sizes, 3) != (double)image.channels)
        return failure("does more than flatten the rows, which nnpipe lacks");
    it->result.rank = 4;
    return 0;
}

static int transpose(struct translation *it)
{
    bool first = it->result.channels_first;
    const int64_t *order = first ? (const int64_t[]){0, 2, 3, 1} : (const int64_t[]){0, 3, 1, 2};
    it->result.channels_first = !first;
    if (it->result.rank == 4 && lists(node_attribute(it->node, "perm"), order, 4))
        return 0;
    return failure("does more than move an image's channels, which nnpipe lacks");
}

static int cast(struct translation *it)
{
    int64_t element = node_integer(it->node, "to", 0);
    it->result.doubles = element == ELEMENT_DOUBLE;
    return element == ELEMENT_FLOAT || element == ELEMENT_DOUBLE || element == ELEMENT_FLOAT16
               ? 0
               : failure("makes whole numbers, which nnpipe lacks");
}

static int pass(struct translation *it)
{
    (void)it;
    return 0;
}

static int take_constant(struct translation *it)
{
    const struct node_attribute *value = node_attribute(it->node, "value");
    it->result = (struct term){.kind = TERM_CONSTANT};
    int result = value ? onnx_read_tensor(value->tensor, &it->result.constant, it->arena)
                       : failure("has no tensor");
    it->result.constant.name = it->node->output;
    return result;
}

/* All that matters of a shape's arithmetic is how many axes the Reshape after it will have. */
static int work_on_sizes(struct translation *it)
{
    bool from_shape = strcmp(it->node->operation, "Shape") == 0;
    for (size_t i = 0; !from_shape && i < it->node->input_count; i++)
        if (it->inputs[i].kind == TERM_ROWS)
            return failure("nnpipe lacks this operator");
    it->result =
        (struct term){TERM_SIZES, .constant = {.rank = 1,
                                               .axis = {strcmp(it->node->operation, "Concat") == 0
                                                            ? it->node->input_count
                                                            : 1}}};
    return 0;
}

static int reshape_any(struct translation *it)
{
    return it->result.kind == TERM_SIZES        ? 0
           : term_expect_whole(&it->result) < 0 ? -1
                                                : reshape(it);
}

static const struct operator_entry {
    const char *name;
    int (*translate)(struct translation *it);
    bool takes_anything; /* else its first input must be whole rows, before any softmax */
} operators[] = {
    {"Conv", convolve, false},
    {"MaxPool", pool, false},
    {"AveragePool", pool, false},
    {"GlobalMaxPool", pool, false},
    {"GlobalAveragePool", pool, false},
    {"ReduceMean", reduce, false},
    {"ReduceMax", reduce, false},
    {"BatchNormalization", normalise, false},
    {"Gemm", multiply, false},
    {"MatMul", multiply, false},
    {"Relu", activate, false},
    {"Gelu", activate, false},
    {"Sigmoid", activate, false},
    {"Tanh", activate, false},
    {"Softmax", take_softmax, false},
    {"LogSoftmax", take_softmax, false},
    {"Flatten", flatten, false},
    {"Transpose", transpose, false},
    {"Cast", cast, false},
    {"Reshape", reshape_any, true},
    {"Add", translate_arithmetic, true},
    {"Sub", translate_arithmetic, true},
    {"Mul", translate_arithmetic, true},
    {"Div", translate_arithmetic, true},
    {"Erf", translate_erf, true},
    {"Identity", pass, true},
    {"Dropout", pass, true},
    {"Constant", take_constant, true},
    {"Shape", work_on_sizes, true},
    {"Gather", work_on_sizes, true},
    {"Unsqueeze", work_on_sizes, true},
    {"Concat", work_on_sizes, true},
};

int term_expect_whole(const struct term *term)
{
    if (term->kind != TERM_ROWS)
        return failure("is not computed from the input");
    if (term->part != PART_X || term->factor != 1)
        return failure("follows a Mul, Div or Erf that is no part of a GELU, which nnpipe lacks");
    return 0;
}

int translate_node(struct translation *it)
{
    const struct graph_node *node = it->node;
    const struct operator_entry *entry = operators;
    bool standard = !*node->domain || strcmp(node->domain, "ai.onnx") == 0;
    while (!standard || strcmp(entry->name, node->operation) != 0)
        if (++entry == operators + COUNT_OF(operators))
            return failure("nnpipe lacks this operator");
    for (size_t i = 0; entry->translate != pass && i < node->input_count; i++)
        if (it->inputs[i].softmax ||
            (it->inputs[i].scaled && entry->translate != translate_arithmetic))
            return failure("follows a softmax or a scaling of the outputs, which must come last");
    it->result = it->inputs[0];
    if ((!entry->takes_anything && term_expect_whole(&it->result) < 0) || entry->translate(it) < 0)
        return -1;
    if (it->result.kind == TERM_ROWS && it->result.rank == 2) {
        struct extent image = extent_of(&it->result.maker->output.shape);
        it->result.channels_first &= image.channels > 1 && image.height * image.width > 1;
    }
    return 0;
}
