/*
 * Where a plan's arrays lie in the one allocation that a back end makes for them.
 */
#ifndef PLAN_WORKSPACE_H
#define PLAN_WORKSPACE_H

#include "plan/plan.h"

/* Sets each array's offset, and the plan's workspace. */
int workspace_lay_out(struct plan *plan);

#endif
