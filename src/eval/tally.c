#include "eval/tally.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "eval/predict.h"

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
    *tally = (struct tally){model, per_item, .keeps_confusion = confusion, .positive = 1};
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

static double target_error(const struct scaling *scaling, const struct prediction *row, size_t i)
{
    return scaling->mean[i] + scaling->scale[i] * row->outputs[i] - row->targets[i];
}

static double target_loss(const struct scaling *scaling, const struct prediction *row, size_t i)
{
    double error = target_error(scaling, row, i) / scaling->scale[i];
    return error * error / (double)scaling->count;
}

static void add_targets(struct tally *tally, const struct prediction *row)
{
    const struct scaling *scaling = &tally->model->targets;
    for (size_t i = 0; i < scaling->count; i++) {
        double error = target_error(scaling, row, i);
        tally->errors[i].squares += error * error;
        tally->errors[i].sizes += fabs(error);
        tally->loss += target_loss(scaling, row, i);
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

double prediction_loss(const struct model *model, const struct prediction *row)
{
    double loss = model->classes.count ? class_loss(model, row) : 0;
    for (size_t i = 0; i < model->targets.count; i++)
        loss += target_loss(&model->targets, row, i);
    return loss;
}

/* By the very number that nn-predict prints, so that a threshold means the same there. */
static int rank(struct tally *tally, const double *scores, size_t rows, size_t truth)
{
    if (tally->model->classes.count != 2 || truth >= 2)
        return 0;
    double posteriors[] = {scores[0], scores[1]};
    interpret_outputs(tally->model, posteriors, rows);
    return ranking_add(&tally->ranking, (float)posteriors[tally->positive],
                       truth == tally->positive);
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
    tally->items_mixed |= tally->item_rows > 0 && truth != tally->item_class;
    tally->item_class = truth;
    if (tally->items_mixed && tally->per_item)
        return failure("%s: --per-item needs one label an item, but item %" PRIu64 " has several",
                       reader->name, row->item);

    for (size_t i = 0; i < tally->model->classes.count; i++) {
        tally->row_scores[i] = row->outputs[i];
        tally->item_scores[i] = (tally->item_rows ? tally->item_scores[i] : 0) + row->outputs[i];
    }
    tally->correct += judge(tally, tally->row_scores, truth, !tally->per_item);
    tally->item_rows++;
    return tally->per_item ? 0 : rank(tally, tally->row_scores, 1, truth);
}

static int end_item(struct tally *tally)
{
    size_t rows = tally->item_rows;
    if (rows == 0)
        return 0;
    tally->item_rows = 0;
    tally->items++;
    tally->items_correct += judge(tally, tally->item_scores, tally->item_class, tally->per_item);
    return tally->per_item ? rank(tally, tally->item_scores, rows, tally->item_class) : 0;
}

static bool has_answer(const struct model *model, const struct prediction *row)
{
    for (size_t i = 0; i < model->targets.count; i++)
        if (isnan(row->targets[i]))
            return false;
    return model->targets.count || row->label >= 0;
}

static int add_row(struct tally *tally, const struct reader *reader, const struct prediction *row,
                   struct reservoir *sample)
{
    if (!has_answer(tally->model, row)) {
        tally->unanswered++;
        return 0;
    }
    tally->rows++;
    if (row->targets)
        add_targets(tally, row);
    else if (add_label(tally, reader, row) < 0)
        return -1;
    return sample && (row->targets || row->column >= 0) ? reservoir_offer(sample, reader, row) : 0;
}

int tally_data(struct tally *tally, struct inference *inference, struct reservoir *sample)
{
    const struct reader *reader = inference->reader;
    if (model_accepts(tally->model, &reader->schema, true) < 0)
        return failure_in("%s", reader->name);

    struct progress progress;
    struct prediction row;
    int found;
    progress_start(&progress, "rows", 0, 0);
    while ((found = inference_next(inference, &row)) > 0) {
        if (add_row(tally, reader, &row, sample) < 0 || (row.ends && end_item(tally) < 0))
            return -1;
        progress_update(&progress, tally->rows + tally->unanswered, "");
    }
    progress_clear();
    if (found < 0)
        return -1;
    if (tally->rows == 0)
        return failure("%s: has no rows%s", reader->name,
                       tally->unanswered ? " with a label or target" : "");
    ranking_sort(&tally->ranking);
    if (tally->unanswered)
        warning("%" PRIu64 " of %" PRIu64 " rows are left out, for they lack a label or target",
                tally->unanswered, tally->rows + tally->unanswered);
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
    ranking_free(&tally->ranking);
    free(tally->errors);
    moments_free(&tally->answers);
}
