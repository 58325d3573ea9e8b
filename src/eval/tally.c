#include "eval/tally.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"

/* The class's place in the tally, where it is given zero counts if it is new. */
static int32_t place_class(struct tally *tally, const char *name)
{
    size_t known = tally->classes.count;
    int32_t place = names_add(&tally->classes, name);
    if (place < 0 || (size_t)place < known)
        return place;
    if (RESERVE(tally->counts, tally->count_capacity, known + 1) < 0)
        return -1;
    tally->counts[place] = (struct class_counts){0};
    if (!tally->keeps_confusion)
        return place;

    size_t width = tally->model->classes.count;
    if (larger(width, known + 1) > MOST_CONFUSED_CLASSES)
        return failure("a confusion matrix may have at most %d classes", MOST_CONFUSED_CLASSES);
    if (RESERVE(tally->confusion, tally->confusion_capacity, (known + 1) * width) < 0)
        return -1;
    memset(tally->confusion + known * width, 0, width * sizeof *tally->confusion);
    return place;
}

int tally_create(struct tally *tally, const struct model *model, bool per_item, bool confusion)
{
    *tally = (struct tally){model, per_item, .keeps_confusion = confusion};
    size_t classes = model->classes.count, targets = model->targets.count;
    if (targets) {
        tally->errors = allocate(targets, sizeof *tally->errors);
        return tally->errors ? moments_create(&tally->answers, targets) : -1;
    }
    for (size_t i = 0; i < classes; i++)
        if (place_class(tally, model->classes.name[i]) < 0)
            return -1;
    tally->row_scores = allocate(classes, sizeof *tally->row_scores);
    tally->item_scores = allocate(classes, sizeof *tally->item_scores);
    tally->ranks = allocate(classes, sizeof *tally->ranks);
    return tally->row_scores && tally->item_scores && tally->ranks ? 0 : -1;
}

static void add_targets(struct tally *tally, const struct prediction *row)
{
    const struct scaling *scaling = &tally->model->targets;
    for (size_t i = 0; i < scaling->count; i++) {
        double error = scaling->mean[i] + scaling->scale[i] * row->outputs[i] - row->targets[i];
        tally->errors[i].squares += error * error;
        tally->errors[i].sizes += fabs(error);
        error /= scaling->scale[i];
        tally->loss += error * error / (double)scaling->count;
    }
    moments_add(&tally->answers, row->targets, DTYPE_F64, 1);
}

static double class_loss(const struct model *model, const struct prediction *row)
{
    if (model_find(model, &softmax_layer))
        return -row->outputs[row->column];
    double squares = 0;
    for (size_t i = 0; i < model->classes.count; i++) {
        double error = (double)row->outputs[i] - (i == (size_t)row->column);
        squares += error * error;
    }
    return squares / (double)model->classes.count;
}

/* Whether the scores choose the true class. The verdict is recorded if it `counts`. */
static bool judge(struct tally *tally, const double *scores, size_t truth, bool counts)
{
    size_t width = tally->model->classes.count, best = best_column(scores, width);
    if (!counts)
        return best == truth;
    tally->counts[truth].actual++;
    tally->counts[truth].correct += best == truth;
    tally->counts[best].predicted++;
    if (tally->confusion)
        tally->confusion[truth * width + best]++;
    if (truth < width) {
        size_t ahead = 0;
        for (size_t i = 0; i < width; i++)
            ahead += i < truth ? scores[i] >= scores[truth] : scores[i] > scores[truth];
        tally->ranks[ahead]++;
    }
    return best == truth;
}

static int add_label(struct tally *tally, const struct reader *reader, const struct prediction *row)
{
    int32_t truth = row->column;
    if (truth >= 0)
        tally->loss += class_loss(tally->model, row);
    else if ((truth = place_class(tally, reader->classes.name[row->label])) < 0)
        return -1;
    tally->strangers += row->column < 0;
    tally->items_mixed |= !row->begins && row->label != tally->item_label;
    tally->item_label = row->label;
    if (tally->items_mixed && tally->per_item)
        return failure("%s: --per-item needs one label an item, but item %" PRIu64 " has several",
                       reader->name, row->item);

    for (size_t i = 0; i < tally->model->classes.count; i++) {
        tally->row_scores[i] = row->outputs[i];
        tally->item_scores[i] = (row->begins ? 0 : tally->item_scores[i]) + row->outputs[i];
    }
    tally->correct += judge(tally, tally->row_scores, truth, !tally->per_item);
    tally->items += row->ends;
    tally->items_correct += row->ends && judge(tally, tally->item_scores, truth, tally->per_item);
    return 0;
}

int tally_data(struct tally *tally, struct inference *inference)
{
    const struct reader *reader = inference->reader;
    if (model_accepts(tally->model, &reader->schema, true) < 0)
        return failure_in("%s", reader->name);

    struct progress progress;
    struct prediction row;
    int found;
    progress_start(&progress, "rows", 0, 0);
    while ((found = inference_next(inference, &row)) > 0) {
        if (row.targets)
            add_targets(tally, &row);
        else if (add_label(tally, reader, &row) < 0)
            return -1;
        progress_update(&progress, ++tally->rows, "");
    }
    progress_clear();
    if (found < 0)
        return -1;
    if (tally->rows == 0)
        return failure("%s: has no rows", reader->name);
    if (tally->strangers)
        warning("%" PRIu64 " of %" PRIu64 " rows count as wrong, for the model lacks their class, "
                "such as '%s'",
                tally->strangers, tally->rows, tally->classes.name[tally->model->classes.count]);
    return 0;
}

void tally_free(struct tally *tally)
{
    free(tally->row_scores);
    free(tally->item_scores);
    names_free(&tally->classes);
    free(tally->counts);
    free(tally->ranks);
    free(tally->confusion);
    free(tally->errors);
    moments_free(&tally->answers);
}
