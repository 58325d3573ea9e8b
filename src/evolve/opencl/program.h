/*
 * kernels/evolve/evolve.cl, built on one device for one objective; and the calls that drive it.
 *
 * A program starts as all zeros, and owns all that it points to until program_free(), whether or
 * not it was built. The caller passes what program_buffer() made to program_release().
 */
#ifndef EVOLVE_OPENCL_PROGRAM_H
#define EVOLVE_OPENCL_PROGRAM_H

#include "evolve/benchmark.h"
#include "evolve/opencl/devices.h"
#include "evolve/parameters.h"

struct program {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program built;
    cl_kernel evaluate, generation;
    cl_mem data; /* what the objective reads */
    size_t dimension, team_size, teams;
    char *log; /* the compiler's, if it failed */
};

int program_build_benchmark(struct program *program, size_t device,
                            const struct benchmark *benchmark);
/* `path` holds OpenCL C that defines `double objective(const double *x)`. */
int program_build_file(struct program *program, size_t device, const char *path,
                       const struct parameters *parameters, bool negated);
void program_free(struct program *program);

/* A copy of `bytes` on the device; or room for them, where that is NULL. */
int program_buffer(const struct program *program, cl_mem *buffer, const void *bytes, size_t size);
/* Waits for all that has been launched. */
int program_read(const struct program *program, cl_mem buffer, void *bytes, size_t size);
void program_release(cl_mem buffer);

/* A buffer if that is set, or else a number. */
struct argument {
    cl_mem buffer;
    cl_uint number;
};

/* Queues a team for each row. `arguments` are those that come after the objective's data. */
int program_launch(const struct program *program, cl_kernel kernel, size_t rows,
                   const struct argument *arguments, size_t argument_count);

#endif
