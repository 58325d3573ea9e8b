#include "eval/tally.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/progress.h"

static void add_targets(struct tally *tally, const struct prediction *row)
{
    const struct scaling *scaling = &tally->model->targets;
    for (size_t i = 0; i < scaling->count; i++) {
        double error = scaling->mean[i] + scaling->scale[i] * row->outputs[i] - row->targets[i];
        tally->squared_error += error * error / (double)scaling->count;
        error /= scaling->scale[i];
        tally->loss += error * error / (double)scaling->count;
    }
}

static double class_loss(const struct model *model, const struct prediction *row)
{
    if (model->layers[model->layer_count - 1].kind == LAYER_SOFTMAX)
        return -row->outputs[row->column];
    double squares = 0;
    for (size_t i = 0; i < model->classes.count; i++) {
        double error = (double)row->outputs[i] - (i == (size_t)row->column);
        squares += error * error;
    }
    return squares / (double)model->classes.count;
}

static void add_label(struct tally *tally, const struct prediction *row)
{
    size_t classes = tally->model->classes.count, best = 0, item_best = 0;
    double *sums = tally->item_sums;
    for (size_t i = 0; i < classes; i++) {
        sums[i] = (row->begins ? 0 : sums[i]) + row->outputs[i];
        best = row->outputs[i] > row->outputs[best] ? i : best;
    }
    tally->correct += (int32_t)best == row->column;
    if (row->column >= 0)
        tally->loss += class_loss(tally->model, row);
    else if (tally->strangers++ == 0)
        tally->stranger = row->label;

    tally->items_mixed |= !row->begins && row->label != tally->item_label;
    tally->item_label = row->label;
    for (size_t i = 0; row->ends && i < classes; i++)
        item_best = sums[i] > sums[item_best] ? i : item_best;
    tally->items += row->ends;
    tally->items_correct += row->ends && (int32_t)item_best == row->column;
}

int tally_data(struct tally *tally, struct inference *inference)
{
    const struct model *model = inference->model;
    const struct reader *reader = inference->reader;
    *tally = (struct tally){.model = model};
    if (model_accepts(model, &reader->schema, true) < 0)
        return failure_in("%s", reader->name);
    if (!(tally->item_sums = allocate(model->classes.count, sizeof *tally->item_sums)))
        return -1;

    struct progress progress;
    struct prediction row;
    int found;
    progress_start(&progress, "rows", 0, 0);
    while ((found = inference_next(inference, &row)) > 0) {
        if (row.targets)
            add_targets(tally, &row);
        else
            add_label(tally, &row);
        progress_update(&progress, ++tally->rows, "");
    }
    if (found < 0)
        return -1;
    if (tally->rows == 0)
        return failure("%s: has no rows", reader->name);
    if (tally->strangers)
        warning("%" PRIu64 " of %" PRIu64 " rows count as wrong, for the model lacks their class, "
                "such as '%s'",
                tally->strangers, tally->rows, reader->classes.name[tally->stranger]);
    return 0;
}

static void set(struct meta *report, const char *key, double value)
{
    meta_set(report, key, "%s", double_text(value).text);
}

void tally_report(const struct tally *tally, struct meta *report)
{
    double rows = (double)tally->rows;
    meta_set(report, "rows", "%" PRIu64, tally->rows);
    if (tally->rows > tally->strangers)
        set(report, "loss", tally->loss / (rows - (double)tally->strangers));
    if (tally->model->targets.count) {
        set(report, "rmse", sqrt(tally->squared_error / rows));
        return;
    }
    set(report, "accuracy", (double)tally->correct / rows);
    if (!tally->items_mixed)
        set(report, "item_accuracy", (double)tally->items_correct / (double)tally->items);
    if (tally->strangers)
        meta_set(report, "unknown_class_rows", "%" PRIu64, tally->strangers);
}

void tally_free(struct tally *tally)
{
    free(tally->item_sums);
}
