/*
 * The rules were chosen on validation rows of 21 public tables: see tests/bench/table_sets.py.
 * Results are flat around them, but for the number of members, which buys accuracy with time.
 */
#include "model/auto.h"

/* Small tables are quick to learn and easy to overfit, so they get more and narrower members. */
static const struct tier {
    double below_rows;
    size_t members, width, batch;
    double rate;
} tiers[] = {
    {2e3, 12, 64, 32, 0.003},  {8e3, 8, 64, 64, 0.003},         {2e4, 4, 96, 128, 0.003},
    {2e6, 4, 128, 256, 0.002}, {INFINITY, 4, 256, 1024, 0.002},
};

enum { STEPS = 8000, PATIENT_STEPS = 400, WIDEST = 512 };

/* The shortcut makes an additive model of the columns, and the path learns how they interact. */
static int choose_layers(struct model *model, const struct tier *tier)
{
    size_t width =
        larger(tier->width, smaller(round_up(4 * model_output_count(model), 32), WIDEST));
    struct words words = {""};
    SAY(&words,
        "members:%zu embed residual repeat:2 dense:%zu gelu end dense shortcut dense end %s",
        tier->members, width, model->classes.count ? "softmax" : "");
    return adopt_layers(model, &words);
}

static int choose_training(struct model *model, const struct tier *tier, double rows)
{
    double steps = ceil(rows / (double)tier->batch);
    double epochs = fmax(ceil(STEPS * fmax(sqrt(rows / 5e4), 1) / steps), 4);
    double patience = fmax(ceil(PATIENT_STEPS * fmax(pow(rows / 3000, 0.4), 1) / steps), 2);
    struct words words = {""};
    SAY(&words,
        "--epochs %.0f --batch %zu --rate %g --decay 0.05 --average 0.2 --holdout %.2g "
        "--patience %.0f --memory 32M",
        epochs, tier->batch, tier->rate, fmin(0.12, 20 / sqrt(rows)), patience);
    return adopt_training(model, &words);
}

int auto_for_table(struct model *model, uint64_t rows)
{
    const struct tier *tier = tiers;
    while ((double)rows >= tier->below_rows)
        tier++;
    return choose_layers(model, tier) < 0 ? -1 : choose_training(model, tier, (double)rows);
}
