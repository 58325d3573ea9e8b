#include "cmd/evolve.h"

#include "evolve/benchmark.h"
#include "evolve/jobs.h"

enum { COMMAND_BUDGET = 60, BUDGET_A_DIMENSION = 10000, MOST_COORDINATES = 1 << 26 };

struct given {
    bool algorithm, device, opencl_device;
};

static int usage(const char *message)
{
    return failure_as(STATUS_USAGE, "%s", message);
}

/* An option that would have no effect is a mistake. */
static int check(const struct request *request, struct given given)
{
    const struct command_objective *command = &request->command;
    bool benchmark = request->function, opencl = request->device == EVOLVE_OPENCL;
    if (benchmark + !!request->kernel + !!command->word_count != 1)
        return usage("give one of --cec2013 F, --kernel FILE and -- COMMAND; try --help");
    if (benchmark && !request->search.dimension)
        return usage("--cec2013 needs --dim");
    if (benchmark && (request->parameters.names.count || request->maximize))
        return usage("--param and --maximize are for --kernel or a command");
    if (!benchmark && (request->search.dimension || request->cec_data || request->at))
        return usage("--dim, --cec-data and --at are for --cec2013");
    if (!benchmark && !request->parameters.names.count)
        return usage("there is no --param to search over");
    if (!command->word_count && (command->jobs || command->timeout > 0 || command->journal))
        return usage("--jobs, --timeout and --journal are for a command");
    if (command->word_count && opencl)
        return usage("a command cannot run on OpenCL; see --kernel");
    if (!opencl && (request->kernel || given.opencl_device))
        return usage("--kernel and --opencl-device cannot go with --device cpu");
    return 0;
}

static int settle(struct request *request, struct given given, const struct option_list *ranges)
{
    struct search *search = &request->search;
    struct command_objective *command = &request->command;
    for (size_t i = 0; i < ranges->count; i++)
        if (parameters_add(&request->parameters, ranges->text[i]) < 0)
            return -1;
    if (!given.device && (request->kernel || given.opencl_device))
        request->device = EVOLVE_OPENCL;
    if (check(request, given) < 0)
        return -1;

    if (!request->function)
        search->dimension = ranges->count;
    if (!given.algorithm)
        search->algorithm = command->word_count ? SEARCH_LSHADE : SEARCH_JDE;
    if (!search->evaluations)
        search->evaluations =
            command->word_count ? COMMAND_BUDGET : BUDGET_A_DIMENSION * search->dimension;
    if (!command->jobs)
        command->jobs = smaller(request->threads ? request->threads : usable_cores(), MOST_JOBS);
    command->parameters = &request->parameters;
    command->negated = request->maximize;
    if (request->runs * search_population(search) * search->dimension > MOST_COORDINATES)
        return failure_as(STATUS_USAGE, "runs x population x dimension may be at most %d",
                          MOST_COORDINATES);
    return output_probe(request->output, OUTPUT_TEXT);
}

static size_t words_after_dashes(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--") == 0)
            return argc - i - 1;
    return 0;
}

int main(int argc, char **argv)
{
    struct request request = {.runs = 1};
    struct option_list ranges = {0};
    struct given given = {0};
    int algorithm = 0;
    size_t seed = 1;
    bool list_devices = false;
    const struct option_entry options[] = {
        {"param", "NAME=LO:HI", "a parameter, perhaps with :log or :int; may be repeated",
         .list = &ranges},
        {"maximize", NULL, "seek the highest value", .flag = &request.maximize},
        {"jobs", "N", "run N commands at a time (--threads)", .whole = &request.command.jobs,
         .least = 1, .most = MOST_JOBS, .letter = 'j'},
        {"timeout", "SECONDS", "stop a command that takes longer (none)",
         .real = &request.command.timeout, .least = 0.001, .most = 1e9},
        {"journal", "FILE", "record each command's result, and resume from there",
         .text = &request.command.journal, .writes = WRITES_OUTPUT},
        {"kernel", "FILE", "minimise objective() in this OpenCL C", .text = &request.kernel},
        {"cec2013", "F", "minimise this function of the benchmark", .whole = &request.function,
         .least = 1, .most = BENCHMARK_FUNCTIONS},
        {"dim", "D", "its dimension", .whole = &request.search.dimension, .least = 2,
         .most = BENCHMARK_MOST_DIMENSION},
        {"cec-data", "DIR", "its shifts and rotations (from the seed)", .text = &request.cec_data},
        {"at", "POINTS", "only print its value for each line of this file", .text = &request.at},
        {"algorithm", SEARCH_ALGORITHM_CHOICES, "(lshade for a command, or else jde)",
         .choice = &algorithm, .given = &given.algorithm},
        {"evaluations", "N", "in each run (60 for a command, or else 10000 D)",
         .whole = &request.search.evaluations, .least = 1, .most = 1e10},
        {"population", "N", "at the start (to suit the evaluations)",
         .whole = &request.search.population, .least = LEAST_POPULATION, .most = 1e6},
        {"runs", "N", "independent searches (1)", .whole = &request.runs, .least = 1, .most = 1e5},
        {"seed", "N", "for all that is random (1)", .whole = &seed, .most = MOST_SEED},
        {"device", EVOLVE_DEVICE_CHOICES, "(opencl for --kernel, or else cpu)",
         .choice = &request.device, .given = &given.device},
        {"opencl-device", "N", "use this one of the list (0, a GPU if there is one)",
         .whole = &request.opencl_device, .most = 255, .given = &given.opencl_device},
        {"list-devices", NULL, "only list the OpenCL devices", .flag = &list_devices},
        THREADS_OPTION(&request.threads),
        OUTPUT_OPTION(&request.output),
        {0},
    };
    const struct command command = {
        .name = "nn-evolve",
        .operands = "[-- COMMAND...]",
        .summary = "Minimise what a command prints, or a function, by differential evolution.",
        .example = "nn-evolve --param rate=1e-4:1e-1:log --param width=64:1024:int -- "
                   "./try {rate} {width}",
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    size_t word_count = words_after_dashes(argc, argv);
    struct operands words = tool_start(&command, argc, argv);
    if (list_devices)
        return tool_finish(evolve_list_devices(&request));
    /* Otherwise a --seed that was meant for the command would be taken as ours. */
    if (words.count != word_count)
        return tool_finish(usage("a command must come after --"));

    request.command.words = words.word;
    request.command.word_count = words.count;
    request.search.algorithm = algorithm;
    request.search.seed = seed;
    int result = settle(&request, given, &ranges);
    if (result == 0)
        result = request.function ? evolve_benchmark(&request) : evolve_parameters(&request);
    parameters_free(&request.parameters);
    return tool_finish(result);
}
