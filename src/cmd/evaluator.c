#include "cmd/mains.h"
#include "cmd/tool.h"
#include "eval/report.h"
#include "model/store.h"
#include "plot/matrix.h"

struct evaluation {
    const struct backend_table *table;
    bool per_class, per_target, per_item, confusion, json;
    const char *picture;
    size_t threads;
    struct figure_request request;

    struct model model;
    struct tally tally;
    struct figures figures;
};

/* What can be wrong with the options is found before any data is read. */
static int prepare(struct evaluation *run, const char *path)
{
    if (model_load(&run->model, path) < 0 ||
        (run->picture && matrix_probe(run->picture, run->model.classes.count) < 0))
        return -1;
    bool matrix = run->confusion || run->picture;
    if (run->model.targets.count && (run->request.top || run->per_class || run->per_item || matrix))
        return failure_as(STATUS_USAGE,
                          "%s: predicts numbers, but --top, --per-class, --per-item, --confusion "
                          "and --picture need classes",
                          path);
    if (run->model.classes.count && run->per_target)
        return failure_as(STATUS_USAGE, "%s: predicts classes; try --per-class", path);
    if (tally_create(&run->tally, &run->model, run->per_item, matrix) < 0)
        return -1;
    return figures_work_out(&run->figures, &run->tally, &run->request);
}

static int measure(struct evaluation *run, char *const *paths, size_t count)
{
    struct reader reader;
    struct inference inference = {0};
    int result = reader_open(&reader, paths, count, SOURCE_ONCE);
    if (result == 0)
        result = inference_open(&inference, run->table, &run->model, &reader, run->threads);
    if (result == 0)
        result = tally_data(&run->tally, &inference);
    inference_close(&inference);
    reader_close(&reader);
    return result < 0 ? -1 : figures_work_out(&run->figures, &run->tally, &run->request);
}

static int report(const struct evaluation *run, FILE *stream)
{
    const struct tally *tally = &run->tally;
    if (run->picture &&
        matrix_draw(run->picture, &tally->classes, run->model.classes.count, tally->confusion) < 0)
        return -1;
    if (run->json)
        return report_json(stream, &run->figures, run->confusion ? tally : NULL);
    if (run->confusion)
        report_confusion(stream, tally);
    else
        report_figures(stream, &run->figures);
    return 0;
}

int evaluator_main(const struct variant *variant, int argc, char **argv)
{
    const char *path = NULL;
    struct evaluation run = {.table = variant->table};
    struct option_list least = {0}, most = {0};
    const struct option_entry options[] = {
        {"min", "KEY=X", "exit with status 4 if a figure is below X", .list = &least},
        {"max", "KEY=X", "exit with status 4 if a figure is above X", .list = &most},
        {"top", "K", "add how often the true class is among the best K", .whole = &run.request.top,
         .least = 1, .most = MOST_CLASSES},
        {"per-class", NULL, "add each class's precision, recall and F1", .flag = &run.per_class},
        {"per-target", NULL, "add each target's RMSE, MAE and R squared", .flag = &run.per_target},
        {"confusion", NULL, "write the confusion matrix instead", .flag = &run.confusion},
        {"picture", "FILE", "draw the confusion matrix, as PNG or SVG", .text = &run.picture,
         .writes = WRITES_OUTPUT},
        {"per-item", NULL, "in these, count items and not rows", .flag = &run.per_item},
        {"json", NULL, "write JSON", .flag = &run.json},
        THREADS_OPTION(&run.threads),
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = variant->name,
        .operands = "MODEL [DATA]...",
        .summary = variant->summary,
        .example = variant->example,
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);

    struct threshold thresholds[2 * OPTION_REPEATS];
    for (size_t i = 0; i < least.count; i++)
        thresholds[run.request.threshold_count++] = (struct threshold){least.text[i], false};
    for (size_t i = 0; i < most.count; i++)
        thresholds[run.request.threshold_count++] = (struct threshold){most.text[i], true};
    run.request.thresholds = thresholds;
    run.request.details = run.per_class || run.per_target;

    struct output output;
    int result = output_open(&output, path, OUTPUT_TEXT);
    if (result == 0)
        result = prepare(&run, files.word[0]);
    if (result == 0)
        result = measure(&run, files.word + 1, files.count - 1);
    if (result == 0)
        result = report(&run, output.stream);
    /* A model that misses a threshold still gets its report. */
    if ((result = output_finish(&output, result)) == 0)
        result = figures_meet(&run.figures, &run.request);
    figures_free(&run.figures);
    tally_free(&run.tally);
    model_free(&run.model);
    return tool_finish(result);
}
