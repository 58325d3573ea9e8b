#include "eval/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

int ranking_add(struct ranking *ranking, float score, bool positive)
{
    if (ranking->positives.count + ranking->negatives.count == MOST_RANKED) {
        warning("auc, average_precision and best_f1 are NA, for they take at most %d rows",
                MOST_RANKED);
        ranking_free(ranking);
        ranking->overflowed = true;
    }
    if (ranking->overflowed)
        return 0;
    struct score_list *list = positive ? &ranking->positives : &ranking->negatives;
    if (RESERVE(list->score, list->capacity, list->count + 1) < 0)
        return -1;
    list->score[list->count++] = score;
    return 0;
}

static int highest_first(const void *one, const void *other)
{
    float a = *(const float *)one, b = *(const float *)other;
    return (a < b) - (a > b);
}

static void sort_list(struct score_list *list)
{
    if (list->count)
        qsort(list->score, list->count, sizeof *list->score, highest_first);
}

void ranking_sort(struct ranking *ranking)
{
    sort_list(&ranking->positives);
    sort_list(&ranking->negatives);
}

static float score_at(const struct score_list *list, size_t place)
{
    return place < list->count ? list->score[place] : NAN;
}

bool ranking_next(const struct ranking *ranking, struct cutoff *cutoff)
{
    const struct score_list *positives = &ranking->positives, *negatives = &ranking->negatives;
    cutoff->threshold = fmaxf(score_at(positives, cutoff->true_positives),
                              score_at(negatives, cutoff->false_positives));
    while (score_at(positives, cutoff->true_positives) == cutoff->threshold)
        cutoff->true_positives++;
    while (score_at(negatives, cutoff->false_positives) == cutoff->threshold)
        cutoff->false_positives++;
    return !isnan(cutoff->threshold);
}

struct ranking_figures ranking_figures(const struct ranking *ranking)
{
    size_t positives = ranking->positives.count, negatives = ranking->negatives.count;
    if (positives == 0)
        return (struct ranking_figures){NAN, NAN, NAN, {.threshold = NAN}};

    struct ranking_figures figures = {0};
    size_t half_pairs = 0; /* 2 for a positive above a negative, and 1 for a tie */
    for (struct cutoff last = {0}, at = {0}; ranking_next(ranking, &at); last = at) {
        half_pairs +=
            (at.false_positives - last.false_positives) * (at.true_positives + last.true_positives);
        figures.average_precision +=
            (double)(at.true_positives - last.true_positives) * cutoff_precision(at);
        double f1 = 2.0 * at.true_positives / (at.true_positives + at.false_positives + positives);
        if (f1 >= figures.best_f1) {
            figures.best_f1 = f1;
            figures.best = at;
        }
    }
    figures.auc = negatives ? half_pairs / (2.0 * positives * negatives) : NAN;
    figures.average_precision /= (double)positives;
    return figures;
}

void ranking_free(struct ranking *ranking)
{
    free(ranking->positives.score);
    free(ranking->negatives.score);
    *ranking = (struct ranking){0};
}
