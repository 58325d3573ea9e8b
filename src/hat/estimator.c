#include "hat/estimator.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

static int check_count(enum method method, size_t count)
{
    if (method == METHOD_COLLOCATION && count != 4)
        return failure("collocation takes exactly three sources, not %zu", count - 1);
    if (method == METHOD_PAIRS && count < 2)
        return failure("one source makes no pair; give --reference if it is a difference already");
    if (method == METHOD_HAT && count < 3)
        return failure("needs at least three sources, but has %zu", count);
    return 0;
}

static int name_pair(struct names *results, const struct names *sources, struct pair pair)
{
    char *name;
    if (asprintf(&name, "%s - %s", sources->name[pair.first], sources->name[pair.second]) < 0)
        return failure("out of memory");
    size_t known = results->count;
    int result = names_add(results, name);
    if (result >= 0 && results->count == known)
        result = failure("two pairs are named '%s'; give other --names", name);
    free(name);
    return result;
}

int estimator_create(struct estimator *estimator, enum method method, const struct names *sources)
{
    size_t count = sources->count;
    *estimator = (struct estimator){.method = method, .source_count = count};
    if (check_count(method, count) < 0 ||
        !(estimator->pairs = allocate(count * (count - 1) / 2, sizeof *estimator->pairs)))
        return -1;
    for (uint32_t first = 0; first < count; first++)
        for (uint32_t second = first + 1; second < count; second++)
            estimator->pairs[estimator->pair_count++] = (struct pair){first, second};

    for (size_t i = 0; method == METHOD_PAIRS && i < estimator->pair_count; i++)
        if (name_pair(&estimator->results, sources, estimator->pairs[i]) < 0)
            return -1;
    for (size_t i = method == METHOD_COLLOCATION; method != METHOD_PAIRS && i < count; i++)
        if (names_add(&estimator->results, sources->name[i]) < 0)
            return -1;
    return 0;
}

void estimator_free(struct estimator *estimator)
{
    free(estimator->pairs);
    names_free(&estimator->results);
    *estimator = (struct estimator){0};
}

/* Solves variance[i] + variance[j] = pair[i, j] by least squares, which for three is exact. */
static void solve_hat(const struct estimator *estimator, const double *pair_variances,
                      double *variances)
{
    double total = 0, count = (double)estimator->source_count;
    memset(variances, 0, estimator->source_count * sizeof *variances);
    for (size_t i = 0; i < estimator->pair_count; i++) {
        variances[estimator->pairs[i].first] += pair_variances[i];
        variances[estimator->pairs[i].second] += pair_variances[i];
        total += pair_variances[i];
    }
    for (size_t i = 0; i < estimator->source_count; i++)
        variances[i] = (variances[i] - total / (count - 1)) / (count - 2);
}

/* Of the two collocated sources other than `absent`. The pairs are a, b, c, a-b, a-c and b-c. */
static double covariance_without(const double *pair_variances, size_t absent)
{
    return (pair_variances[(absent + 1) % 3] + pair_variances[(absent + 2) % 3] -
            pair_variances[5 - absent]) /
           2;
}

static void collocate(const double *pair_variances, double *variances)
{
    for (size_t i = 0; i < 3; i++) {
        double ratio =
            covariance_without(pair_variances, (i + 1) % 3) / covariance_without(pair_variances, i);
        double signal = ratio * covariance_without(pair_variances, (i + 2) % 3);
        variances[i] = isfinite(signal) ? pair_variances[i] - signal : NAN;
    }
}

void estimate_variances(const struct estimator *estimator, const double *pair_variances,
                        double *variances)
{
    if (estimator->method == METHOD_HAT)
        solve_hat(estimator, pair_variances, variances);
    else if (estimator->method == METHOD_COLLOCATION)
        collocate(pair_variances, variances);
    else
        memcpy(variances, pair_variances, estimator->pair_count * sizeof *variances);
}

double estimate_gain(const double *pair_variances, size_t result)
{
    return covariance_without(pair_variances, 0) / covariance_without(pair_variances, result);
}

double fewest_samples(const struct estimator *estimator, const double *pair_counts, size_t result)
{
    if (estimator->method != METHOD_HAT)
        return pair_counts[result];
    double fewest = INFINITY;
    for (size_t i = 0; i < estimator->pair_count; i++)
        if (estimator->pairs[i].first == result || estimator->pairs[i].second == result)
            fewest = fmin(fewest, pair_counts[i]);
    return fewest;
}
