#include "cmd/mains.h"
#include "cmd/tool.h"
#include "eval/evaluation.h"
#include "eval/report.h"
#include "plot/bars.h"
#include "plot/gnuplot.h"
#include "plot/matrix.h"
#include "plot/roc.h"

/* What is to be made of the figures. */
struct products {
    bool confusion, json;
    const char *picture, *curves;
};

static int probe_pictures(const struct products *wanted, const struct evaluation *run)
{
    if (wanted->curves && plot_probe(wanted->curves) < 0)
        return -1;
    if (!wanted->picture)
        return 0;
    return run->importance ? plot_probe(wanted->picture)
                           : matrix_probe(wanted->picture, run->model.classes.count);
}

static int draw_pictures(const struct products *wanted, const struct evaluation *run)
{
    const struct tally *tally = &run->tally;
    if (wanted->curves &&
        roc_draw(wanted->curves, &tally->ranking, tally->classes.name[tally->positive]) < 0)
        return -1;
    if (!wanted->picture)
        return 0;
    return run->importance ? bars_draw(wanted->picture, run->importance)
                           : matrix_draw(wanted->picture, &tally->classes, run->model.classes.count,
                                         tally->confusion);
}

static int report(const struct products *wanted, const struct evaluation *run, FILE *stream)
{
    if (wanted->json)
        return report_json(stream, &run->figures, wanted->confusion ? &run->tally : NULL);
    if (wanted->confusion)
        report_confusion(stream, &run->tally);
    else
        report_figures(stream, &run->figures);
    return 0;
}

static int evaluate(const struct products *wanted, struct evaluation *run, struct operands files,
                    const char *path)
{
    run->keeps_confusion = wanted->confusion || (wanted->picture && !run->importance);
    run->needs_curves = wanted->curves != NULL;
    struct output output;
    bool failed = output_open(&output, path, OUTPUT_TEXT) < 0 ||
                  inference_load_model(&run->model, files.word[0], run->table) < 0 ||
                  probe_pictures(wanted, run) < 0 || evaluation_prepare(run, files.word[0]) < 0 ||
                  evaluation_measure(run, files.word + 1, files.count - 1) < 0 ||
                  draw_pictures(wanted, run) < 0 || report(wanted, run, output.stream) < 0;
    /* A model that misses a threshold still gets its report. */
    int result = output_finish(&output, failed ? -1 : 0);
    if (result == 0)
        result = figures_meet(&run->figures, &run->request);
    evaluation_free(run);
    return result;
}

int evaluator_main(const struct variant *variant, int argc, char **argv)
{
    const char *path = NULL;
    struct evaluation run = {.table = variant->table, .settings = USUAL_INFERENCE};
    struct products wanted = {0};
    struct importance importance = {.repeats = 5, .seed = 1};
    bool permutes = false;
    struct option_list least = {0}, most = {0};
    const struct option_entry options[] = {
        {"min", "KEY=X", "exit with status 4 if a figure is below X", .list = &least},
        {"max", "KEY=X", "exit with status 4 if a figure is above X", .list = &most},
        {"top", "K", "add how often the true class is among the best K", .whole = &run.request.top,
         .least = 1, .most = MOST_CLASSES},
        {"per-class", NULL, "add each class's precision, recall and F1", .flag = &run.per_class},
        {"per-target", NULL, "add each target's RMSE, MAE and R squared", .flag = &run.per_target},
        {"confusion", NULL, "write the confusion matrix instead", .flag = &wanted.confusion},
        {"picture", "FILE", "draw the confusion matrix, or the importance, as PNG or SVG",
         .text = &wanted.picture, .writes = WRITES_OUTPUT},
        {"curves", "FILE", "for two classes, draw the ROC and precision-recall curves",
         .text = &wanted.curves, .writes = WRITES_OUTPUT},
        {"positive", "CLASS", "which of the two counts as positive (the second)",
         .text = &run.positive},
        {"per-item", NULL, "in these, count items and not rows", .flag = &run.per_item},
        {"importance", NULL, "add the rise in loss when each column is shuffled",
         .flag = &permutes},
        {"sample", "N", "shuffle among at most N rows (10000)", .whole = &importance.sample_rows,
         .least = 2, .most = 1e9},
        {"repeats", "N", "shuffle each column N times (5)", .whole = &importance.repeats,
         .least = 1, .most = 1e6},
        {"seed", "N", "for the sample and the shuffles (1)", .whole = &importance.seed,
         .most = MOST_SEED},
        INFERENCE_OPTIONS(&run.settings),
        {"json", NULL, "write JSON", .flag = &wanted.json},
        THREADS_OPTION(&run.settings.threads),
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
    run.importance = permutes ? &importance : NULL;
    if (permutes && wanted.confusion && !wanted.json)
        return tool_finish(failure_as(
            STATUS_USAGE, "--confusion would take the place of --importance; add --json for both"));
    return tool_finish(evaluate(&wanted, &run, files, path));
}
