/*
 * The optimisers, one weight at a time.
 */
#ifndef NETWORK_UPDATE_H
#define NETWORK_UPDATE_H

#include "kernels/common/shared.h"

#define ADAM_SQUARE_MOMENTUM 0.999
#define ADAM_EPSILON 1e-8f

/* One step's settings. */
struct update {
    float rate, momentum, decay;
    float mean_gain, root_gain; /* AdamW's corrections for moments that began at zero */
    float epsilon;
};

/* Only matrices and embeddings decay. */
enum rule_kind { RULE_FROZEN, RULE_VECTOR, RULE_MATRIX, RULE_EMBEDDING, RULE_ORTHOGONAL };

/* How one parameter is updated. */
struct update_rule {
    enum rule_kind kind;
    float gain; /* of the rate */
    float norm; /* at which Muon keeps it, in the place of decay; or 0 */
};

SHARED struct update update_under(struct update update, struct update_rule rule)
{
    update.rate *= rule.gain;
    update.decay = rule.kind == RULE_VECTOR ? 0 : update.decay;
    return update;
}

SHARED float sgd_step(struct update update, float weight, float gradient, float *velocity)
{
    *velocity = update.momentum * *velocity + (gradient + update.decay * weight);
    return weight - update.rate * *velocity;
}

SHARED float adamw_step(struct update update, float weight, float gradient, float *mean,
                        float *square)
{
    *mean += (1 - update.momentum) * (gradient - *mean);
    *square += (float)(1 - ADAM_SQUARE_MOMENTUM) * (gradient * gradient - *square);
    float direction = quotient(*mean, square_root(*square) * update.root_gain + update.epsilon);
    return weight - update.rate * (update.mean_gain * direction + update.decay * weight);
}

/* What a gradient is multiplied by, so that its norm is at most `limit`. */
SHARED float clip_factor(double squared_norm, float limit)
{
    double norm = sqrt(squared_norm);
    return norm <= limit ? 1 : (float)(limit / norm);
}

#endif
