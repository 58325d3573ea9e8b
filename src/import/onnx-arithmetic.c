/*
 * Add, Sub, Mul and Div are no layers of ours, but parts of several: a residual sum, norm, a bias,
 * the scaling of targets, or a GELU that has been spelt out.
 */
#include <string.h>

#include "import/onnx-operators.h"

static bool is(const struct translation *it, const char *operation)
{
    return strcmp(it->node->operation, operation) == 0;
}

/* Even a half's rounding of a constant is within this. */
static bool is_near(double value, double exact)
{
    return fabs(value - exact) < 1e-3;
}

static int lacked(void)
{
    return failure("is no part of a residual sum, a bias, a normalisation of the input or a GELU, "
                   "and nnpipe lacks it on its own");
}

static int finish_gelu(struct translation *it)
{
    struct term *result = &it->result;
    if (result->part != PART_PRODUCT || !is_near(result->factor, 0.5))
        return 0;
    result->part = PART_X;
    result->factor = 1;
    result->shared = false;
    return (result->maker = builder_apply(it->builder, result->maker, "gelu")) ? 0 : -1;
}

int translate_erf(struct translation *it)
{
    struct term *result = &it->result;
    if (result->kind != TERM_ROWS || result->part != PART_X || !is_near(result->factor, M_SQRT1_2))
        return lacked();
    result->part = PART_ERF;
    result->factor = 1;
    return 0;
}

static int combine_rows(struct translation *it, const struct term *one, const struct term *other)
{
    if (one->rank != other->rank || one->channels_first != other->channels_first)
        return failure("joins two tensors whose values lie in different orders");
    if (is(it, "Mul") && one->maker == other->maker && smaller(one->part, other->part) == PART_X &&
        larger(one->part, other->part) == PART_ERF_PLUS_ONE) {
        it->result.part = PART_PRODUCT;
        it->result.factor = one->factor * other->factor;
        return finish_gelu(it);
    }
    if (!is(it, "Add"))
        return lacked();
    if (term_expect_whole(one) < 0 || term_expect_whole(other) < 0)
        return -1;
    it->result.shared = false;
    return (it->result.maker = builder_add(it->builder, one->maker, other->maker)) ? 0 : -1;
}

/*
 * Whether broadcasting gives each of `count` features its own value of a constant, or all the one.
 */
static bool goes_by_feature(const struct term *rows, const struct foreign *constant, size_t count)
{
    size_t from_end = rows->rank == 4 && rows->channels_first ? 3 : 1;
    if (foreign_count(constant) == 1)
        return true;
    if (foreign_count(constant) != count || constant->rank < from_end)
        return false;
    return rows->rank == 3 ? constant->rank >= 2
                           : constant->axis[constant->rank - from_end] == count &&
                                 (rows->rank == 4 || !rows->channels_first);
}

/* The rows are (x - mean) / scale, and stay so. Targets are mean + scale * y, and stay so. */
static int fold(struct translation *it, struct scaling *scaling, const struct foreign *constant,
                bool targets)
{
    if (!scaling || !goes_by_feature(&it->result, constant, scaling->count))
        return scaling ? lacked() : -1;
    bool adds = is(it, "Add") || is(it, "Sub"), inverse = is(it, "Sub") || is(it, "Div");
    for (size_t i = 0; i < scaling->count; i++) {
        double value = foreign_at(constant, i % foreign_count(constant));
        if (adds) {
            scaling->mean[i] +=
                (inverse == targets ? -value : value) * (targets ? 1 : scaling->scale[i]);
        } else {
            value = inverse == targets ? 1 / value : value;
            scaling->scale[i] *= value;
            scaling->mean[i] *= targets ? value : 1;
        }
    }
    it->result.scaled = targets;
    return 0;
}

static int combine_with_constant(struct translation *it, const struct foreign *constant)
{
    struct builder *builder = it->builder;
    struct term *rows = &it->result;
    struct operation *maker = rows->maker;
    size_t size = shape_size(&maker->output.shape);
    bool alone = !rows->shared && rows->part == PART_X && rows->factor == 1;
    if (foreign_check(constant) < 0)
        return -1;
    if (alone && builder->count == 1)
        return fold(it, builder_inputs(builder), constant, false);
    if (alone && rows->doubles && rows->rank == 2 && (!builder->targets.count || rows->scaled))
        return fold(it, builder_targets(builder, size), constant, true);
    if (alone && is(it, "Add") && maker->layer.type == &dense_layer && !maker->tensors[BIAS].name &&
        goes_by_feature(rows, constant, size))
        return builder_give(builder, maker, BIAS, constant);
    double value = foreign_count(constant) == 1 ? foreign_at(constant, 0) : NAN;
    if (is(it, "Add") && value == 1 && rows->part == PART_ERF && rows->factor == 1) {
        rows->part = PART_ERF_PLUS_ONE;
        return 0;
    }
    if (isnan(value) || is(it, "Add") || is(it, "Sub"))
        return lacked();
    rows->factor *= is(it, "Div") ? 1 / value : value;
    return finish_gelu(it);
}

int translate_arithmetic(struct translation *it)
{
    const struct term *one = &it->inputs[0], *other = &it->inputs[1];
    if (one->kind == TERM_ROWS && other->kind == TERM_ROWS)
        return one->scaled || other->scaled ? lacked() : combine_rows(it, one, other);
    if (one->kind == TERM_CONSTANT && (is(it, "Add") || is(it, "Mul"))) {
        one = &it->inputs[1];
        other = &it->inputs[0];
    }
    it->result = *one;
    return one->kind == TERM_ROWS && other->kind == TERM_CONSTANT
               ? combine_with_constant(it, &other->constant)
               : lacked();
}
