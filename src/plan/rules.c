#include "plan/rules.h"

/*
 * Under Muon, AdamW's rate as a share of Muon's. Filters of a fixed norm move fast, and the
 * thresholds that batchnorm's biases set must keep up with them.
 */
static const float ADAMW_SHARE = 0.02f, THRESHOLD_SHARE = 0.2f;

/* Whether batchnorm takes the scale out of a layer's outputs, so that its weights' norm is idle. */
static bool is_normalised(const struct model *model, const struct layer *layer)
{
    const struct layer *end = model->layers + model->layer_count;
    for (; layer + 1 < end && layer->output->readers == 1; layer++)
        if (layer[1].type != &maxpool_layer && layer[1].type != &avgpool_layer)
            return layer[1].type == &batchnorm_layer;
    return false;
}

/* Its rows move by about the rate each, and where it is normalised they are kept at a norm of 1. */
static struct update_rule orthogonal_rule(const struct model *model, const struct parameter *matrix)
{
    float rows = (float)matrix->shape.axis[0], columns = (float)matrix->count / rows;
    bool normalised = is_normalised(model, &model->layers[matrix->layer - 1]);
    return (struct update_rule){RULE_ORTHOGONAL, sqrtf(fmaxf(rows / columns, 1)),
                                normalised ? sqrtf(rows) : 0};
}

void choose_update_rules(const struct model *model, struct update_rule *rules)
{
    bool muon = model->optimizer == OPTIMIZER_MUON, hidden = false;
    for (size_t place = model->parameter_count; place-- > 0;) {
        const struct parameter *parameter = &model->parameters[place];
        enum parameter_role role = parameter->role;
        bool threshold =
            role == PARAMETER_BIAS && model->layers[parameter->layer - 1].type == &batchnorm_layer;
        float gain = !muon ? 1 : threshold ? THRESHOLD_SHARE : ADAMW_SHARE;
        enum rule_kind kind = !is_trained(parameter) || parameter->frozen ? RULE_FROZEN
                              : role == PARAMETER_MATRIX                  ? RULE_MATRIX
                              : role == PARAMETER_EMBEDDING               ? RULE_EMBEDDING
                                                                          : RULE_VECTOR;
        rules[place] = muon && hidden && kind == RULE_MATRIX
                           ? orthogonal_rule(model, parameter)
                           : (struct update_rule){kind, .gain = gain};
        hidden |= role == PARAMETER_MATRIX;
    }
}
