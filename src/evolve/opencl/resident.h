/*
 * Values and searches on an OpenCL device. Every pointer is borrowed for the length of the call.
 *
 * The populations of DE and jDE stay on the device from their first generation to their last.
 * L-SHADE sorts and shrinks its own on the host, and sends the device each generation's trials.
 */
#ifndef EVOLVE_OPENCL_RESIDENT_H
#define EVOLVE_OPENCL_RESIDENT_H

#include "evolve/opencl/program.h"

int resident_evaluate(const struct program *program, const double *points, size_t count,
                      double *values);
/* Makes the trials that search_in_step() would, for as long as the objective's values agree. */
int resident_search(const struct program *program, const struct search *search, size_t runs,
                    double *points, double *values);

#endif
