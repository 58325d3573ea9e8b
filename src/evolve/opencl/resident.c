#include "evolve/opencl/resident.h"

#include "base/progress.h"
#include "evolve/population.h"

/* The host queues this many generations, and then waits for the batch before: never the latest. */
enum { GENERATIONS_IN_A_BATCH = 128 };

int resident_evaluate(const struct program *program, const double *points, size_t count,
                      double *values)
{
    struct argument arguments[2] = {0};
    cl_mem *given = &arguments[0].buffer, *found = &arguments[1].buffer;
    bool failed =
        program_buffer(program, given, points, count * program->dimension * sizeof *points) < 0 ||
        program_buffer(program, found, NULL, count * sizeof *values) < 0 ||
        program_launch(program, program->evaluate, count, arguments, COUNT_OF(arguments)) < 0 ||
        program_read(program, *found, values, count * sizeof *values) < 0;
    program_release(*given);
    program_release(*found);
    return failed ? -1 : 0;
}

/* All the runs' members, end to end: on the host, and twice on the device. */
struct resident {
    const struct program *program;
    const struct search *search;
    size_t runs, population, members_size, standings_size;
    double *members;
    struct standing *standings;
    struct {
        cl_mem box, run_keys, members[2], standings[2];
    } device;
    struct progress progress;
    size_t evaluated;
    struct arena arena;
};

static int start_on_host(struct resident *resident, cl_uint *run_keys)
{
    for (size_t run = 0; run < resident->runs; run++) {
        struct population population;
        size_t first = run * resident->population;
        int result = population_start(&population, resident->search, run);
        if (result == 0) {
            run_keys[run] = population.key;
            population_propose(&population,
                               resident->members + first * resident->search->dimension);
            for (size_t i = 0; i < population.size; i++)
                resident->standings[first + i] =
                    (struct standing){population.values[i], population.controls[i]};
        }
        population_free(&population);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int start(struct resident *resident)
{
    const struct program *program = resident->program;
    size_t rows = resident->runs * resident->population, dimension = program->dimension;
    size_t row_size = dimension * sizeof(double);
    resident->members_size = rows * row_size;
    resident->standings_size = rows * sizeof *resident->standings;
    resident->members = arena_allocate(&resident->arena, resident->members_size, 1);
    resident->standings = arena_allocate(&resident->arena, resident->standings_size, 1);
    cl_uint *run_keys = arena_allocate(&resident->arena, resident->runs, sizeof *run_keys);
    double *box = arena_allocate(&resident->arena, 2, row_size);
    if (resident->arena.failed || start_on_host(resident, run_keys) < 0)
        return -1;
    memcpy(box, resident->search->lower, row_size);
    memcpy(box + dimension, resident->search->upper, row_size);

    for (int copy = 0; copy < 2; copy++)
        if (program_buffer(program, &resident->device.members[copy], resident->members,
                           resident->members_size) < 0 ||
            program_buffer(program, &resident->device.standings[copy], resident->standings,
                           resident->standings_size) < 0)
            return -1;
    if (program_buffer(program, &resident->device.box, box, 2 * row_size) < 0)
        return -1;
    return program_buffer(program, &resident->device.run_keys, run_keys,
                          resident->runs * sizeof *run_keys);
}

static int queue_generation(const struct resident *resident, size_t generation)
{
    size_t left = resident->search->evaluations - generation * resident->population;
    size_t from = generation % 2, to = 1 - from;
    const struct argument arguments[] = {
        {.buffer = resident->device.box},
        {.buffer = resident->device.run_keys},
        {.number = resident->population},
        {.number = resident->search->algorithm == SEARCH_JDE},
        {.number = generation},
        {.number = smaller(resident->population, left)},
        {.buffer = resident->device.members[from]},
        {.buffer = resident->device.standings[from]},
        {.buffer = resident->device.members[to]},
        {.buffer = resident->device.standings[to]},
    };
    return program_launch(resident->program, resident->program->generation,
                          resident->runs * resident->population, arguments, COUNT_OF(arguments));
}

/* Keeps the queue short, and progress true, while the device always has a batch in hand. */
static int end_batch(cl_command_queue queue, cl_event *marker)
{
    cl_event earlier = *marker;
    *marker = NULL;
    cl_int status = clEnqueueMarkerWithWaitList(queue, 0, NULL, marker);
    if (status == CL_SUCCESS)
        status = clFlush(queue);
    if (status == CL_SUCCESS && earlier)
        status = clWaitForEvents(1, &earlier);
    if (earlier)
        clReleaseEvent(earlier);
    return opencl_check(status, "run the kernel");
}

static int evolve(struct resident *resident)
{
    const struct program *program = resident->program;
    size_t generations = divide_up(resident->search->evaluations, resident->population);
    cl_event marker = NULL;
    int result = 0;
    for (size_t queued = 0; result == 0 && queued < generations;) {
        result = queue_generation(resident, queued++);
        if (result < 0 || queued % GENERATIONS_IN_A_BATCH != 0)
            continue;
        result = end_batch(program->queue, &marker);
        size_t done = queued - GENERATIONS_IN_A_BATCH;
        progress_update(&resident->progress, done * resident->runs * resident->population, "");
    }
    if (marker)
        clReleaseEvent(marker);
    if (result < 0 || program_read(program, resident->device.members[generations % 2],
                                   resident->members, resident->members_size) < 0)
        return -1;
    return program_read(program, resident->device.standings[generations % 2], resident->standings,
                        resident->standings_size);
}

static double best_of(const struct resident *resident, size_t run, double *point)
{
    size_t best = run * resident->population, end = best + resident->population;
    size_t dimension = resident->search->dimension;
    for (size_t row = best + 1; row < end; row++)
        if (resident->standings[row].value < resident->standings[best].value)
            best = row;
    memcpy(point, resident->members + best * dimension, dimension * sizeof *point);
    return resident->standings[best].value;
}

static int evaluate_trials(void *context, const double *points, size_t count, double *values)
{
    struct resident *resident = context;
    progress_update(&resident->progress, resident->evaluated, "");
    resident->evaluated += count;
    return resident_evaluate(resident->program, points, count, values);
}

int resident_search(const struct program *program, const struct search *search, size_t runs,
                    double *points, double *values)
{
    struct resident resident = {program, search, runs, .population = search_population(search)};
    progress_start(&resident.progress, "evaluations", 0, runs * search->evaluations);
    /* A launch evaluates every member, so it cannot serve a budget that is smaller than that. */
    if (search->algorithm == SEARCH_LSHADE || search->evaluations < resident.population)
        return search_in_step(search, (struct objective){evaluate_trials, &resident}, 0, runs,
                              points, values);

    int result = start(&resident) < 0 ? -1 : evolve(&resident);
    for (size_t run = 0; result == 0 && run < runs; run++)
        values[run] = best_of(&resident, run, points + run * search->dimension);
    for (int copy = 0; copy < 2; copy++) {
        program_release(resident.device.members[copy]);
        program_release(resident.device.standings[copy]);
    }
    program_release(resident.device.box);
    program_release(resident.device.run_keys);
    arena_free(&resident.arena);
    return result;
}
