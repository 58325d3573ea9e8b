/* A model's first weights. Those of a layer go by the seed and its place. */
#include "base/random.h"
#include "model/init.h"

/* Follows a value back through the layers that have no parameters. NULL at a fork or a sum. */
static const struct layer *last_with_parameters(const struct value *value)
{
    for (; value->producer && value->readers == 1 && !value->producer->addend;
         value = value->producer->input)
        if (value->producer->parameter_count)
            return value->producer;
    return NULL;
}

/*
 * Each residual block would triple the variance, unless batchnorm ends its path. So a matrix that
 * ends one is shrunk, until all the blocks together do about that. The last matrix of all is
 * shrunk too, so that training starts from even odds.
 */
static double gain_of(const struct model *model, const struct parameter *matrix, bool last)
{
    size_t blocks = 0;
    bool ends_path = false;
    for (const struct layer *end = model->layers; end < model->layers + model->layer_count; end++) {
        if (!end->addend)
            continue;
        blocks++;
        ends_path |= last_with_parameters(end->path) == &model->layers[matrix->layer - 1];
    }
    double own = model->layers[matrix->layer - 1].type->gain;
    return own > 0 ? own : last ? 0.1 : ends_path ? 1 / sqrt(2.0 * (double)blocks) : 1;
}

/* He's rule. */
static void draw_member(const struct model *model, uint64_t seed, size_t inherited)
{
    bool last = true;
    for (size_t place = model->parameter_count; place-- > 0;) {
        const struct parameter *parameter = &model->parameters[place];
        const struct layer *layer = &model->layers[parameter->layer - 1];
        float *weights = model->weights + parameter->offset;
        if (parameter->role == PARAMETER_MATRIX) {
            double outputs = (double)parameter->shape.axis[0];
            double deviation =
                gain_of(model, parameter, last) * sqrt(2 * outputs / (double)parameter->count);
            uint64_t key = random_bits(seed, parameter->layer);
            for (size_t i = 0; parameter->layer > inherited && i < parameter->count; i++)
                weights[i] = (float)(deviation * random_normal(key, i));
            last = false;
        } else if (layer->type->initialise) {
            layer->type->initialise(layer, model, random_bits(seed, parameter->layer));
        } else if (parameter->role == PARAMETER_SCALE || parameter->role == PARAMETER_VARIANCE) {
            for (size_t i = 0; i < parameter->count; i++)
                weights[i] = 1;
        }
    }
}

void model_draw_weights(struct model *model, uint64_t seed, size_t inherited)
{
    for (size_t number = 0; number < model->members; number++) {
        struct model member = model_member(model, number);
        draw_member(&member, number ? random_bits(~seed, number) : seed, inherited);
    }
}
