/*
 * What the command line of nn-evolve asks for, and the work for each kind of objective.
 *
 * A request's text points into argv.
 */
#ifndef CMD_EVOLVE_H
#define CMD_EVOLVE_H

#include "cmd/tool.h"
#include "evolve/command.h"

#define EVOLVE_DEVICE_CHOICES "cpu|opencl"
enum evolve_device { EVOLVE_CPU, EVOLVE_OPENCL };

struct request {
    struct search search; /* all but the box */
    size_t runs, threads, opencl_device;
    int device;
    const char *output;

    size_t function; /* of CEC 2013, or 0 */
    const char *cec_data, *at;

    struct parameters parameters;
    bool maximize;
    const char *kernel;
    struct command_objective command;
};

/* Each writes the result. */
int evolve_benchmark(const struct request *request);
int evolve_parameters(const struct request *request);
int evolve_list_devices(const struct request *request);

#endif
