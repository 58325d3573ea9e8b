#include "hat/phases.h"

#include <stdlib.h>

int phases_create(struct phases *phases, const struct estimator *estimator)
{
    phases->phase = allocate(estimator->pair_count, sizeof *phases->phase);
    phases->stores = allocate(estimator->pair_count, sizeof *phases->stores);
    if (!phases->phase || !phases->stores)
        return -1;
    phases->pair_count = estimator->pair_count;
    return 0;
}

int phases_add(struct phases *phases, const struct estimator *estimator,
               const struct sources *sources)
{
    size_t end = phases->points + sources->block_rows;
    if (end * phases->pair_count > MOST_HELD)
        return failure("past the limit of %d for pairs times rows with --allan", MOST_HELD);
    for (size_t i = 0; i < phases->pair_count; i++) {
        struct phase_store *store = &phases->stores[i];
        const double *first = source_values(sources, estimator->pairs[i].first);
        const double *second = source_values(sources, estimator->pairs[i].second);
        if (RESERVE(store->values, store->capacity, end + 1) < 0)
            return -1;
        for (size_t row = 0; row < sources->block_rows; row++)
            store->values[phases->points + row] = first[row] - second[row];
    }
    phases->points = end;
    return 0;
}

static double mean_of(const double *values, size_t count)
{
    double mean = 0, seen = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            mean += (values[i] - mean) / ++seen;
    return mean;
}

/* A steady frequency is no part of the result, and its ramp of phase would swamp the digits. */
static void integrate(struct phase_store *store, size_t count)
{
    double mean = mean_of(store->values, count), phase = 0;
    for (size_t i = 0; i < count; i++) {
        double frequency = store->values[i];
        store->values[i] = phase;
        phase += isnan(frequency) ? 0 : frequency - mean;
        if (store->breaks)
            store->breaks[i + 1] = store->breaks[i] + (isnan(frequency) ? 1 : 0);
    }
    store->values[count] = phase;
}

int phases_finish(struct phases *phases, bool frequency)
{
    size_t rows = phases->points;
    phases->points += frequency;
    for (size_t i = 0; i < phases->pair_count; i++) {
        struct phase_store *store = &phases->stores[i];
        if (values_first_nonfinite(store->values, DTYPE_F64, rows) < rows &&
            !(store->breaks = allocate(phases->points, sizeof *store->breaks)))
            return -1;
        if (frequency)
            integrate(store, rows);
        phases->phase[i] = (struct phase){store->values, store->breaks};
    }
    return 0;
}

void phases_free(struct phases *phases)
{
    for (size_t i = 0; i < phases->pair_count; i++) {
        free(phases->stores[i].values);
        free(phases->stores[i].breaks);
    }
    free(phases->stores);
    free(phases->phase);
    *phases = (struct phases){0};
}
