/*
 * The OpenCL devices that can run a search: those with a compiler and double precision.
 *
 * They are numbered from 0, GPUs first, and otherwise in the loader's order. Nothing is kept.
 */
#ifndef EVOLVE_OPENCL_DEVICES_H
#define EVOLVE_OPENCL_DEVICES_H

#include <stdio.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* A header, and a row for each. */
int devices_list(FILE *stream);
int devices_choose(size_t number, cl_device_id *device);

/* 0 for CL_SUCCESS. Any other status is a failure to do what `action` says. */
int opencl_check(cl_int status, const char *action);

#endif
