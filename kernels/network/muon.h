/*
 * Muon (Jordan et al., 2024), one weight at a time. A matrix moves along its Nesterov momentum X,
 * once that has been scaled to a norm of one and made nearly orthogonal by Newton-Schulz steps:
 *
 *     A = X X'        X = MUON_LINEAR X + (MUON_CUBIC A + MUON_QUINTIC A A) X
 *
 * A matrix with more rows than columns takes A = X' X, which is smaller, and multiplies on the
 * right.
 */
#ifndef NETWORK_MUON_H
#define NETWORK_MUON_H

#include "kernels/network/update.h"

#define MUON_LINEAR 3.4445f
#define MUON_CUBIC (-4.7750f)
#define MUON_QUINTIC 2.0315f
enum { MUON_STEPS = 3 };

SHARED float muon_direction(struct update update, float gradient, float *velocity)
{
    *velocity = update.momentum * *velocity + gradient;
    return gradient + update.momentum * *velocity;
}

SHARED float inverse_norm(double squares)
{
    return (float)(1 / (sqrt(squares) + 1e-30));
}

/* What a matrix is multiplied by before it moves, given the sum of its squares. */
SHARED float muon_shrinkage(struct update update, struct update_rule rule, double squares)
{
    return rule.norm > 0 && squares > 0 ? rule.norm * inverse_norm(squares)
                                        : 1 - update.rate * update.decay;
}

SHARED float muon_step(struct update update, struct update_rule rule, float shrinkage, float weight,
                       float orthogonal)
{
    return shrinkage * weight - update.rate * rule.gain * orthogonal;
}

#endif
