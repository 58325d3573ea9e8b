/*
 * How the optimiser treats each of a model's parameters.
 */
#ifndef PLAN_RULES_H
#define PLAN_RULES_H

#include "kernels/network/update.h"
#include "model/model.h"

/* Fills in one for each parameter. */
void choose_update_rules(const struct model *model, struct update_rule *rules);

#endif
