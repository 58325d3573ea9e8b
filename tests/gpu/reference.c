#include "reference.h"

#include <stdlib.h>

static float *zeros(size_t count)
{
    float *values = calloc(count + 1, sizeof *values);
    if (!values)
        abort();
    return values;
}

/* All three products have the same terms. The array of the form's result is the one added to. */
static void multiply(enum gemm_form form, size_t rows, const struct op *op, float *inputs,
                     float *weights, float *outputs)
{
    struct layout in = op->input, out = op->unpooled;
    struct window window = op->window;
    for (size_t pixel = 0; pixel < rows * layout_pixels(out); pixel++) {
        for (size_t tap = 0; tap < window_taps(window); tap++) {
            size_t y =
                pixel / out.width % out.height * window.stride + tap / window.width - window.pad;
            size_t x = pixel % out.width * window.stride + tap % window.width - window.pad;
            if (y >= in.height || x >= in.width)
                continue;
            float *input =
                inputs + ((pixel / layout_pixels(out) * in.height + y) * in.width + x) * in.pitch;
            for (size_t filter = 0; filter < out.pitch; filter++) {
                float *weight =
                    weights + op->weight + (filter * window_taps(window) + tap) * in.pitch;
                float *output = outputs + pixel * out.pitch + filter;
                for (size_t i = 0; i < in.pitch; i++) {
                    if (form == FORM_FORWARD)
                        *output += input[i] * weight[i];
                    else if (form == FORM_INPUT_GRADIENT)
                        input[i] += *output * weight[i];
                    else
                        weight[i] += *output * input[i];
                }
            }
        }
    }
}

/* Where one of the values that were pooled into an op's output lies. */
static size_t unpooled_place(const struct op *op, size_t place, size_t which)
{
    struct layout out = op->output;
    size_t pixel = place / out.pitch, image = pixel / layout_pixels(out);
    size_t y = pixel / out.width % out.height * 2 + which / 2,
           x = pixel % out.width * 2 + which % 2;
    return ((image * op->unpooled.height + y) * op->unpooled.width + x) * out.pitch +
           place % out.pitch;
}

static float kept(const struct reference *all, const struct op *op, size_t place)
{
    size_t plain = place / op->output.pitch * op->output.channels + place % op->output.pitch;
    return dropout_gain(op->activation, dropout_key(op->activation, &all->step), plain);
}

void reference_forward(const struct reference *all, const struct op *op)
{
    const float *addend = op->addend;
    float *sums = zeros(all->rows * layout_size(op->unpooled));
    multiply(FORM_FORWARD, all->rows, op, (float *)op->inputs, all->weights, sums);
    for (size_t place = 0; place < all->rows * layout_size(op->output); place++) {
        size_t best = 0;
        for (size_t which = 1; op->pools && which < 4; which++)
            if (sums[unpooled_place(op, place, which)] > sums[unpooled_place(op, place, best)])
                best = which;
        op->argmax[place] = best;
        float value = sums[op->pools ? unpooled_place(op, place, best) : place];
        value += all->weights[op->bias + place % op->output.pitch];
        value += op->activation.sum == SUM_FIRST ? addend[place] : 0;
        ((float *)op->preactivation)[place] = value;
        value = activate(op->activation.function, value) * kept(all, op, place);
        ((float *)op->outputs)[place] =
            value + (op->activation.sum == SUM_LAST ? addend[place] : 0);
    }
    free(sums);
}

void reference_sink(const struct reference *all, const float *gradient,
                    const struct gradient_sink *sink)
{
    const struct op *op = sink->op;
    const float *partial = sink->partial, *preactivation = op->preactivation;
    float *result = sink->result, *output_gradient = sink->output_gradient;
    for (size_t place = 0; place < all->rows * layout_size(op->output); place++) {
        float value = gradient[place] + (partial ? partial[place] : 0);
        if (output_gradient)
            output_gradient[place] = value;
        if (sink->completes)
            value *= activation_slope(op->activation.function, preactivation[place]) *
                     kept(all, op, place);
        if (!sink->completes || !op->pools)
            result[place] = value;
        for (size_t which = 0; sink->completes && op->pools && which < 4; which++)
            result[unpooled_place(op, place, which)] = which == op->argmax[place] ? value : 0;
    }
}

void reference_backward(const struct reference *all, const struct op *op,
                        const struct gradient_sink *sink)
{
    float *sums = zeros(all->rows * layout_size(op->input));
    multiply(FORM_INPUT_GRADIENT, all->rows, op, sums, all->weights, op->gradient);
    reference_sink(all, sums, sink);
    free(sums);
}

void reference_weight_gradient(const struct reference *all, const struct op *op, float *gradients)
{
    const float *gradient = op->gradient;
    multiply(FORM_WEIGHT_GRADIENT, all->rows, op, (float *)op->inputs, gradients, op->gradient);
    for (size_t place = 0; place < all->rows * layout_size(op->unpooled); place++)
        gradients[op->bias + place % op->unpooled.pitch] += gradient[place];
}
