#include "evolve/opencl/program.h"

#include <stdlib.h>

#include "base/error.h"

extern const char opencl_source[]; /* made by the Makefile */

enum {
    /*
     * Enough small work-groups fit on a GPU's multiprocessor to fill it, and barriers stay cheap.
     */
    GROUP_SIZE = 128,
    /* With a work-item for each member, smaller groups reach more multiprocessors. */
    SERIAL_GROUP_SIZE = 64,
    /* So that no launch keeps a display waiting, however many members there are. */
    ROWS_IN_A_LAUNCH = 1 << 14,
    MOST_SOURCE = 16 << 20,
};

int program_buffer(const struct program *program, cl_mem *buffer, const void *bytes, size_t size)
{
    cl_int status;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (bytes ? CL_MEM_COPY_HOST_PTR : 0);
    *buffer = clCreateBuffer(program->context, flags, size, (void *)bytes, &status);
    return opencl_check(status, "make a buffer");
}

int program_read(const struct program *program, cl_mem buffer, void *bytes, size_t size)
{
    return opencl_check(
        clEnqueueReadBuffer(program->queue, buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL),
        "run the kernel");
}

void program_release(cl_mem buffer)
{
    if (buffer)
        clReleaseMemObject(buffer);
}

static int set_arguments(cl_kernel kernel, cl_uint place, const struct argument *arguments,
                         size_t count)
{
    cl_int status = CL_SUCCESS;
    for (const struct argument *at = arguments; status == CL_SUCCESS && at < arguments + count;
         at++)
        status = at->buffer ? clSetKernelArg(kernel, place++, sizeof(cl_mem), &at->buffer)
                            : clSetKernelArg(kernel, place++, sizeof at->number, &at->number);
    return opencl_check(status, "set an argument");
}

int program_launch(const struct program *program, cl_kernel kernel, size_t rows,
                   const struct argument *arguments, size_t argument_count)
{
    for (size_t first = 0; first < rows; first += ROWS_IN_A_LAUNCH) {
        size_t count = smaller(rows - first, ROWS_IN_A_LAUNCH);
        size_t group = program->teams * program->team_size;
        size_t items = divide_up(count, program->teams) * group;
        struct argument leading[] = {
            {.number = first}, {.number = first + count}, {.buffer = program->data}};
        if (set_arguments(kernel, 0, leading, COUNT_OF(leading)) < 0 ||
            set_arguments(kernel, COUNT_OF(leading), arguments, argument_count) < 0 ||
            opencl_check(clEnqueueNDRangeKernel(program->queue, kernel, 1, NULL, &items, &group, 0,
                                                NULL, NULL),
                         "launch the kernel") < 0)
            return -1;
    }
    return 0;
}

static int open_device(struct program *program, size_t number, const void *data, size_t size)
{
    cl_int status;
    if (devices_choose(number, &program->device) < 0)
        return -1;
    program->context = clCreateContext(NULL, 1, &program->device, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        program->queue = clCreateCommandQueue(program->context, program->device, 0, &status);
    if (opencl_check(status, "open the device") < 0)
        return -1;
    return program_buffer(program, &program->data, data, size);
}

static void release_kernels(struct program *program)
{
    if (program->evaluate)
        clReleaseKernel(program->evaluate);
    if (program->generation)
        clReleaseKernel(program->generation);
    if (program->built)
        clReleaseProgram(program->built);
    program->evaluate = program->generation = NULL;
    program->built = NULL;
}

/* Keeps the log of a unit that was not made. */
static int check_unit(struct program *program, cl_program unit, cl_int status)
{
    size_t size = 0;
    if (status != CL_SUCCESS && unit) {
        clGetProgramBuildInfo(unit, program->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        if ((program->log = allocate(size + 1, 1)))
            clGetProgramBuildInfo(unit, program->device, CL_PROGRAM_BUILD_LOG, size, program->log,
                                  NULL);
    }
    if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE)
        return failure("the OpenCL compiler refused it");
    if (status == CL_LINK_PROGRAM_FAILURE)
        return failure("the OpenCL linker refused it: define each function that is called, and "
                       "make objective() neither static nor inline");
    return opencl_check(status, "build the kernels");
}

static int build_alone(struct program *program, const char *options)
{
    cl_int status;
    program->built = clCreateProgramWithSource(program->context, 1, (const char *[]){opencl_source},
                                               NULL, &status);
    if (status == CL_SUCCESS)
        status = clBuildProgram(program->built, 1, &program->device, options, NULL, NULL);
    return check_unit(program, program->built, status);
}

/*
 * A user's file is a unit of its own, so its names are its own, and so are the line numbers in the
 * log: NVIDIA's compiler does not heed #line.
 */
static int build_with(struct program *program, const char *options, const char *users_source)
{
    enum { UNITS = 2 };
    const char *sources[UNITS] = {users_source, opencl_source};
    cl_program units[UNITS] = {0};
    cl_int status;
    int result = 0;
    for (size_t i = 0; result == 0 && i < UNITS; i++) {
        units[i] = clCreateProgramWithSource(program->context, 1, &sources[i], NULL, &status);
        if (status == CL_SUCCESS)
            status =
                clCompileProgram(units[i], 1, &program->device, options, 0, NULL, NULL, NULL, NULL);
        result = check_unit(program, units[i], status);
    }
    if (result == 0) {
        program->built = clLinkProgram(program->context, 1, &program->device, "", UNITS, units,
                                       NULL, NULL, &status);
        result = check_unit(program, program->built, status);
    }
    for (size_t i = 0; i < UNITS && units[i]; i++)
        clReleaseProgram(units[i]);
    return result;
}

static int compile(struct program *program, const char *definition, const char *users_source)
{
    char options[256];
    snprintf(options, sizeof options,
             "-cl-std=CL1.2 -D DIMENSION=%zu -D TEAM_SIZE=%zu -D TEAMS=%zu -D %s",
             program->dimension, program->team_size, program->teams, definition);
    release_kernels(program);
    if (users_source ? build_with(program, options, users_source) : build_alone(program, options))
        return -1;
    cl_int status;
    program->evaluate = clCreateKernel(program->built, "evolve_evaluate", &status);
    if (status == CL_SUCCESS)
        program->generation = clCreateKernel(program->built, "evolve_generation", &status);
    return opencl_check(status, "build the kernels");
}

/* How large a group a kernel can have is known only once it is compiled. */
static bool fits(const struct program *program, cl_kernel kernel)
{
    size_t most_items = 0;
    cl_ulong used = 0, room = 0;
    clGetKernelWorkGroupInfo(kernel, program->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most_items,
                             &most_items, NULL);
    clGetKernelWorkGroupInfo(kernel, program->device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof used, &used,
                             NULL);
    clGetDeviceInfo(program->device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof room, &room, NULL);
    return program->teams * program->team_size <= most_items && used <= room;
}

static int build(struct program *program, size_t team_size, size_t group_size,
                 const char *definition, const char *users_source)
{
    size_t most_items = 1, most_along[16] = {1};
    clGetDeviceInfo(program->device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof most_items, &most_items,
                    NULL);
    clGetDeviceInfo(program->device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof most_along, most_along,
                    NULL);
    for (; group_size > 0; group_size /= 2) {
        if (group_size > smaller(most_items, most_along[0]))
            continue;
        program->team_size = smaller(team_size, group_size);
        program->teams = group_size / program->team_size;
        if (compile(program, definition, users_source) < 0)
            return -1;
        if (fits(program, program->evaluate) && fits(program, program->generation))
            return 0;
    }
    return failure("OpenCL: the device is too small for the kernels");
}

int program_build_benchmark(struct program *program, size_t device,
                            const struct benchmark *benchmark)
{
    program->dimension = benchmark->dimension;
    /* A power of two, so that no team straddles a warp. Below 8, a group's rooms would be large. */
    size_t team_size = 8;
    while (team_size < program->dimension)
        team_size *= 2;
    char definition[32];
    snprintf(definition, sizeof definition, "CEC_FUNCTION=%d", benchmark->number);
    if (open_device(program, device, benchmark->data, benchmark->data_count * sizeof(double)) < 0)
        return -1;
    return build(program, team_size, GROUP_SIZE, definition, NULL);
}

/* Ends it with a declaration, since a linker would let an objective of another type through. */
static int read_source(struct buffer *source, const char *path)
{
    static const char declaration[] = "\n\ndouble objective(const double *x);\n";
    char block[4096];
    FILE *stream = fopen(path, "re");
    if (!stream)
        return failure_errno("%s", path);
    int result = 0;
    for (size_t size; result == 0 && (size = fread(block, 1, sizeof block, stream)) > 0;) {
        bool marked = source->size == 0 && size >= 3 && !memcmp(block, "\xef\xbb\xbf", 3);
        if (memchr(block, '\0', size))
            result = failure("%s: is not plain text; it may be UTF-16", path);
        else if (source->size + size > MOST_SOURCE)
            result = failure("%s: is larger than %d MiB", path, MOST_SOURCE >> 20);
        else
            result = buffer_append(source, block + 3 * marked, size - 3 * marked);
    }
    if (result == 0 && ferror(stream))
        result = failure_errno("%s", path);
    fclose(stream);
    if (result == 0 && !(source->size && memmem(source->bytes, source->size, "objective", 9)))
        return failure("%s: does not define double objective(const double *x)", path);
    return result < 0 ? -1 : buffer_append(source, declaration, sizeof declaration);
}

int program_build_file(struct program *program, size_t device, const char *path,
                       const struct parameters *parameters, bool negated)
{
    program->dimension = parameters->names.count;
    struct buffer source = {0};
    int result = read_source(&source, path);
    if (result == 0)
        result = open_device(program, device, parameters->ranges, sizeof parameters->ranges);
    if (result == 0 && build(program, 1, SERIAL_GROUP_SIZE,
                             negated ? "EVOLVE_SIGN=-1" : "EVOLVE_SIGN=1", source.bytes) < 0)
        result = failure_in("%s", path);
    buffer_free(&source);
    return result;
}

void program_free(struct program *program)
{
    release_kernels(program);
    program_release(program->data);
    if (program->queue)
        clReleaseCommandQueue(program->queue);
    if (program->context)
        clReleaseContext(program->context);
    free(program->log);
}
