#include "cmd/evolve.h"

#include <stdlib.h>

#include "base/progress.h"
#include "evolve/numbers.h"
#include "evolve/opencl/resident.h"

/* The best point of each run, and its value. */
struct results {
    double *points, *values;
    struct arena arena;
};

static int make_room(struct results *results, const struct request *request)
{
    results->points =
        arena_allocate(&results->arena, request->runs, request->search.dimension * sizeof(double));
    results->values = arena_allocate(&results->arena, request->runs, sizeof(double));
    return results->arena.failed ? -1 : 0;
}

static int write_results(const struct results *results, const struct request *request)
{
    const struct parameters *parameters = &request->parameters;
    size_t dimension = request->search.dimension;
    for (size_t run = 0; run < request->runs; run++)
        if (isinf(results->values[run]))
            return failure("run %zu: no evaluation gave a finite value", run + 1);

    struct output output;
    progress_clear();
    if (output_open(&output, request->output, OUTPUT_TEXT) < 0)
        return output_finish(&output, -1);
    fputs("run\tbest\tevaluations", output.stream);
    for (size_t i = 0; i < dimension; i++)
        if (request->function)
            fprintf(output.stream, "\tx%zu", i + 1);
        else
            fprintf(output.stream, "\t%s", parameters->names.name[i]);
    for (size_t run = 0; run < request->runs; run++) {
        const double *point = results->points + run * dimension;
        double best = request->maximize ? -results->values[run] : results->values[run];
        fprintf(output.stream, "\n%zu\t%s\t%zu", run + 1, double_text(best).text,
                request->search.evaluations);
        for (size_t i = 0; i < dimension; i++) {
            struct short_text value =
                request->function ? double_text(point[i]) : parameters_text(parameters, point, i);
            fprintf(output.stream, "\t%s", value.text);
        }
    }
    fputc('\n', output.stream);
    return output_finish(&output, 0);
}

/* The log goes before the one line that says what failed. */
static void close_program(struct program *program)
{
    if (program->log && *program->log)
        fprintf(stderr, "%s%s", program->log, strchr(program->log, '\0')[-1] == '\n' ? "" : "\n");
    program_free(program);
}

static void warn_of_drawn_data(const struct request *request)
{
    if (!request->cec_data)
        warning("without --cec-data, shifts and rotations come from the seed, so results cannot be "
                "compared with published ones");
}

static int write_values(const double *values, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return failure("point %zu: is so far outside the box that its value overflows", i + 1);
    struct output output;
    int result = output_open(&output, path, OUTPUT_TEXT);
    for (size_t i = 0; result == 0 && i < count; i++)
        fprintf(output.stream, "%s\n", double_text(values[i]).text);
    return output_finish(&output, result);
}

static int evaluate_points(const struct request *request, const struct benchmark *benchmark,
                           const struct program *program)
{
    struct numbers points = {0};
    int result = numbers_read(&points, request->at, benchmark->dimension);
    size_t count = points.count / benchmark->dimension;
    double *values = result == 0 ? allocate(count, sizeof *values) : NULL;
    if (!values)
        result = -1;
    else if (request->device == EVOLVE_OPENCL)
        result = resident_evaluate(program, points.value, count, values);
    else
        benchmark_evaluate(benchmark, points.value, count, values);
    if (result == 0)
        result = write_values(values, count, request->output);
    if (result == 0)
        warn_of_drawn_data(request);
    free(values);
    free(points.value);
    return result;
}

static int search_benchmark(const struct request *request, const struct benchmark *benchmark,
                            const struct program *program)
{
    struct search search = request->search;
    search.lower = benchmark->lower;
    search.upper = benchmark->upper;
    struct results results = {0};
    struct pool *pool = NULL;
    warn_of_drawn_data(request);
    int result = make_room(&results, request);
    if (result == 0 && request->device == EVOLVE_OPENCL)
        result = resident_search(program, &search, request->runs, results.points, results.values);
    else if (result == 0 && (pool = pool_create(request->threads)))
        result = benchmark_search(benchmark, &search, pool, request->runs, results.points,
                                  results.values);
    else
        result = -1;
    if (result == 0)
        result = write_results(&results, request);
    pool_destroy(pool);
    arena_free(&results.arena);
    return result;
}

int evolve_benchmark(const struct request *request)
{
    struct benchmark benchmark;
    struct program program = {0};
    int result = benchmark_load(&benchmark, (int)request->function, (int)request->search.dimension,
                                request->cec_data, request->search.seed);
    if (result == 0 && request->device == EVOLVE_OPENCL)
        result = program_build_benchmark(&program, request->opencl_device, &benchmark);
    if (result == 0)
        result = (request->at ? evaluate_points : search_benchmark)(request, &benchmark, &program);
    close_program(&program);
    benchmark_free(&benchmark);
    return result;
}

int evolve_parameters(const struct request *request)
{
    struct search search = request->search;
    search.lower = request->parameters.lower;
    search.upper = request->parameters.upper;
    struct results results = {0};
    struct program program = {0};
    int result = make_room(&results, request);
    if (result == 0 && request->kernel)
        result = program_build_file(&program, request->opencl_device, request->kernel,
                                    &request->parameters, request->maximize);
    if (result == 0 && request->kernel)
        result = resident_search(&program, &search, request->runs, results.points, results.values);
    else if (result == 0)
        result = command_search(&request->command, &search, request->runs, results.points,
                                results.values);
    if (result == 0)
        result = write_results(&results, request);
    close_program(&program);
    arena_free(&results.arena);
    return result;
}

int evolve_list_devices(const struct request *request)
{
    struct output output;
    int result = output_open(&output, request->output, OUTPUT_TEXT);
    return output_finish(&output, result < 0 ? -1 : devices_list(output.stream));
}
