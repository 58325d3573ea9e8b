#include "eval/figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "eval/predict.h"

/* The key is `name`, or name.subject. */
static void add(struct figures *figures, const char *name, const char *subject, double value,
                bool shown)
{
    char *key;
    int32_t place = -1;
    if (asprintf(&key, "%s%s%s", name, subject ? "." : "", subject ? subject : "") >= 0) {
        if (RESERVE(figures->figure, figures->capacity, figures->keys.count + 1) == 0)
            place = names_add(&figures->keys, key);
        free(key);
    }
    if (place >= 0)
        figures->figure[place] = (struct figure){value, shown};
    figures->failed |= place < 0;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static double r_squared(const struct tally *tally, size_t target)
{
    bool varies = tally->answers.least[target] < tally->answers.most[target];
    return varies ? 1 - tally->errors[target].squares / tally->answers.squares[target] : NAN;
}

static void add_errors(struct figures *figures, const char *target, struct target_errors errors,
                       double count, double r2, bool shown)
{
    add(figures, "rmse", target, sqrt(ratio(errors.squares, count)), shown);
    add(figures, "mae", target, ratio(errors.sizes, count), shown);
    add(figures, "r2", target, r2, shown);
}

static void add_regression(struct figures *figures, const struct tally *tally)
{
    size_t count = tally->model->targets.count;
    struct target_errors all = {0};
    double r2 = 0;
    for (size_t i = 0; i < count; i++) {
        all.squares += tally->errors[i].squares;
        all.sizes += tally->errors[i].sizes;
        r2 += r_squared(tally, i);
    }
    add_errors(figures, NULL, all, (double)tally->rows * count, r2 / count, true);
}

static void add_each_target(struct figures *figures, const struct tally *tally, bool shown)
{
    for (size_t i = 0; i < tally->model->targets.count; i++) {
        const char *name = column_name(tally->model, i);
        struct short_text number = double_text(i + 1.0);
        add_errors(figures, name ? name : number.text, tally->errors[i], tally->rows,
                   r_squared(tally, i), shown);
    }
}

static void add_classification(struct figures *figures, const struct tally *tally, size_t top)
{
    add(figures, "accuracy", NULL, ratio(tally->correct, tally->rows), true);
    add(figures, "item_accuracy", NULL,
        tally->items_mixed ? NAN : ratio(tally->items_correct, tally->items), !tally->items_mixed);
    add(figures, "unknown_class_rows", NULL, tally->strangers, tally->strangers > 0);
    if (top == 0)
        return;
    uint64_t within = 0;
    for (size_t i = 0; i < smaller(top, tally->model->classes.count); i++)
        within += tally->ranks[i];
    struct short_text key;
    snprintf(key.text, sizeof key.text, "top_%zu_accuracy", top);
    add(figures, key.text, NULL, ratio(within, tally->per_item ? tally->items : tally->rows), true);
}

struct merits {
    double precision, recall, f1;
};

static struct merits merits_of(struct class_counts counts)
{
    return (struct merits){ratio(counts.correct, counts.predicted),
                           ratio(counts.correct, counts.actual),
                           ratio(2.0 * counts.correct, counts.actual + counts.predicted)};
}

/* The means pass over a class that never came up, and take any other undefined figure as 0. */
static void add_each_class(struct figures *figures, const struct tally *tally, bool shown)
{
    struct merits sum = {0};
    size_t present = 0;
    for (size_t i = 0; i < tally->classes.count; i++) {
        struct merits merits = merits_of(tally->counts[i]);
        present += !isnan(merits.f1);
        sum.precision += fmax(merits.precision, 0);
        sum.recall += fmax(merits.recall, 0);
        sum.f1 += fmax(merits.f1, 0);
    }
    add(figures, "macro_precision", NULL, ratio(sum.precision, present), shown);
    add(figures, "macro_recall", NULL, ratio(sum.recall, present), shown);
    add(figures, "macro_f1", NULL, ratio(sum.f1, present), shown);
    for (size_t i = 0; i < tally->classes.count; i++) {
        const char *class = tally->classes.name[i];
        struct merits merits = merits_of(tally->counts[i]);
        add(figures, "support", class, tally->counts[i].actual, shown);
        add(figures, "precision", class, merits.precision, shown);
        add(figures, "recall", class, merits.recall, shown);
        add(figures, "f1", class, merits.f1, shown);
    }
}

static void add_ranking(struct figures *figures, const struct tally *tally)
{
    /* JSON would refuse the whole report over a name that nobody asked for. */
    const char *positive = tally->classes.name[tally->positive];
    add(figures, "positives", positive, tally->counts[tally->positive].actual,
        utf8_check(positive) == 0);
    struct ranking_figures ranked = ranking_figures(&tally->ranking);
    add(figures, "auc", NULL, ranked.auc, true);
    add(figures, "average_precision", NULL, ranked.average_precision, true);
    add(figures, "best_f1", NULL, ranked.best_f1, true);
    /* In nn-predict's digits: with more, it might lie above the probability that it stands for. */
    add(figures, "best_f1_threshold", NULL, strtod(float_text(ranked.best.threshold).text, NULL),
        true);
}

/* The place of the figure that a threshold names. A class's name may itself hold "=". */
static int32_t parse_threshold(const struct figures *figures, struct threshold threshold,
                               double *bound)
{
    const char *option = threshold.is_most ? "max" : "min", *sign = strrchr(threshold.text, '=');
    if (!sign || !parse_real(sign + 1, bound))
        return failure_as(STATUS_USAGE, "--%s: '%s' is not KEY=NUMBER", option, threshold.text);
    char *key = strndup(threshold.text, sign - threshold.text);
    if (!key)
        return failure("out of memory");
    int32_t place = names_find(&figures->keys, key);
    if (place < 0)
        failure_as(STATUS_USAGE, "--%s: '%s' is not a figure of this model; see nn-eval(1)", option,
                   key);
    free(key);
    return place;
}

int figures_work_out(struct figures *figures, const struct tally *tally,
                     const struct importance *importance, const struct figure_request *request)
{
    figures_free(figures);
    bool regression = tally->model->targets.count;
    add(figures, "rows", NULL, tally->rows, true);
    add(figures, "loss", NULL, ratio(tally->loss, tally->rows - tally->strangers), true);
    add(figures, "unanswered_rows", NULL, tally->unanswered, tally->unanswered > 0);
    if (regression)
        add_regression(figures, tally);
    else
        add_classification(figures, tally, request->top);
    if (request->details || request->threshold_count)
        (regression ? add_each_target : add_each_class)(figures, tally, request->details);
    if (tally->model->classes.count == 2)
        add_ranking(figures, tally);
    for (size_t i = 0; importance && i < importance->columns.count; i++)
        add(figures, "importance", importance->ranked[i].name, importance->ranked[i].mean, true);
    if (figures->failed)
        return failure("out of memory");

    for (size_t i = 0; i < request->threshold_count; i++) {
        int32_t place = parse_threshold(figures, request->thresholds[i], &(double){0});
        if (place < 0)
            return -1;
        figures->figure[place].shown = true;
    }
    return 0;
}

int figures_meet(const struct figures *figures, const struct figure_request *request)
{
    for (size_t i = 0; i < request->threshold_count; i++) {
        struct threshold threshold = request->thresholds[i];
        double bound;
        int32_t place = parse_threshold(figures, threshold, &bound);
        if (place < 0)
            return -1;
        const char *key = figures->keys.name[place];
        double value = figures->figure[place].value;
        if (isnan(value))
            return failure_as(STATUS_THRESHOLD, "%s is not defined on this data", key);
        if (threshold.is_most ? value > bound : value < bound)
            return failure_as(STATUS_THRESHOLD, "%s is %s, %s of %s", key, double_text(value).text,
                              threshold.is_most ? "above the maximum" : "below the minimum",
                              double_text(bound).text);
    }
    return 0;
}

void figures_free(struct figures *figures)
{
    names_free(&figures->keys);
    free(figures->figure);
    *figures = (struct figures){0};
}
