#include "model/merge.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/input.h"
#include "base/pool.h"
#include "base/random.h"
#include "model/store.h"

/* Reading a model takes far longer than adding it, but each reader needs room for one. */
enum { MOST_READERS = 5 };

/* What is remembered of each model that has gone into the mean. */
struct entrant {
    const char *name;
    uint64_t identity; /* its shard's number; or its hash, where the data was split by hand */
};

/* The files that are being read side by side. The base counts as the last of all the files. */
struct batch {
    const struct merge *merge;
    size_t first;
    struct model models[MOST_READERS];
    char errors[MOST_READERS][ERROR_SIZE];
};

static struct entrant entrant_of(const struct model *model, const char *path)
{
    const struct lineage *lineage = &model->lineage;
    uint64_t shard = lineage->shard.number;
    return (struct entrant){input_name(path),
                            shard ? shard : random_bits(model_hash(model), lineage->data)};
}

static struct short_text round_text(struct fraction round)
{
    struct short_text result = {"no round"};
    if (round.count)
        snprintf(result.text, sizeof result.text, "round %.32s", fraction_text(round).text);
    return result;
}

/* The origin alone settles it for honest files. The sums below need the sizes to be certain. */
static bool is_related(const struct model *model, const struct model *other)
{
    return model->lineage.origin == other->lineage.origin &&
           model->weight_count == other->weight_count &&
           model->trained_count == other->trained_count && model->members == other->members;
}

static int check_sibling(const struct model *model, const struct model *first, const char *name)
{
    const struct lineage *here = &model->lineage, *there = &first->lineage;
    if (!is_related(model, first))
        return failure("comes from other initial weights than %s", name);
    if (here->round.number != there->round.number || here->round.count != there->round.count)
        return failure("is from %s, but %s is from %s", round_text(here->round).text, name,
                       round_text(there->round).text);
    if (here->parent != there->parent)
        return failure("was trained from another model than %s was", name);
    if (here->shard.count != there->shard.count)
        return failure("is from another split of the data than %s", name);
    if (!model->moments != !first->moments || model->optimizer != first->optimizer)
        return failure("was trained with another --optimizer than %s", name);
    return 0;
}

static const struct entrant *find_entrant(const struct entrant *entrants, size_t count,
                                          uint64_t identity)
{
    for (size_t i = 0; i < count; i++)
        if (entrants[i].identity == identity)
            return &entrants[i];
    return NULL;
}

static int check_entrants(const struct entrant *entrants, size_t count, uint64_t shards)
{
    size_t copies = 0;
    for (size_t i = 0; i < count; i++)
        copies += entrants[i].identity == entrants[0].identity;
    if (!shards && copies == count)
        return 0; /* one model, however often it is named, has no other to outweigh */

    for (size_t i = 0; i < count; i++) {
        const struct entrant *twin = find_entrant(entrants, i, entrants[i].identity);
        if (twin)
            return failure("%s: is doubled: %s is the same shard", entrants[i].name, twin->name);
    }
    for (uint64_t shard = 1; shard <= shards; shard++)
        if (!find_entrant(entrants, count, shard))
            return failure("%s: is one of %" PRIu64 " shards, but shard %" PRIu64 "/%" PRIu64
                           " is missing",
                           entrants[0].name, shards, shard, shards);
    return 0;
}

/* A running mean needs no array of sums, and leaves values that all agree on exactly alone. */
static void blend(float *mean, const float *values, size_t count, float share)
{
    if (share == 1)
        memcpy(mean, values, count * sizeof *mean);
    else
        for (size_t i = 0; i < count; i++)
            mean[i] += share * (values[i] - mean[i]);
}

/* The variance of two sets together is more than the mean of theirs, where their means differ. */
static void blend_statistics(float *pooled, const float *statistics, size_t channels, float share)
{
    blend(pooled + channels, statistics + channels, channels, share);
    for (size_t i = 0; i < channels; i++) {
        float gap = statistics[i] - pooled[i];
        pooled[channels + i] += share * (1 - share) * gap * gap;
    }
    blend(pooled, statistics, channels, share);
}

void merge_statistics(const struct model *model, float *pooled, const float *statistics,
                      float share)
{
    for (size_t i = 0; i < model->parameter_count; i++) {
        const struct parameter *parameter = &model->parameters[i];
        size_t place = parameter->offset - model->trained_count;
        if (parameter->role == PARAMETER_MEAN)
            blend_statistics(pooled + place, statistics + place, parameter->count, share);
    }
}

void merge_weights(struct model *merged, const struct model *model, float share)
{
    size_t trained = merged->trained_count;
    for (size_t number = 0; number < merged->members; number++) {
        float *mean = model_member(merged, number).weights;
        const float *weights = model_member(model, number).weights;
        blend(mean, weights, trained, share);
        merge_statistics(merged, mean + trained, weights + trained, share);
    }
}

static void absorb(struct model *merged, const struct model *model)
{
    struct lineage *lineage = &merged->lineage;
    lineage->data = random_bits(lineage->data, model->lineage.data);
    if (model->lineage.rows == 0)
        return;
    lineage->rows += model->lineage.rows;
    lineage->steps = larger(lineage->steps, model->lineage.steps);
    merged->optimizer_steps = larger(merged->optimizer_steps, model->optimizer_steps);
    merged->first_loss = fmax(merged->first_loss, model->first_loss);

    float share = (float)((double)model->lineage.rows / (double)lineage->rows);
    if (merged->moments)
        blend(merged->moments, model->moments, model_moment_count(merged), share);
    merge_weights(merged, model, share);
}

static int check_base(const struct model *base, const struct model *merged)
{
    struct fraction round = merged->lineage.round;
    if (!is_related(base, merged))
        return failure("comes from other initial weights than the models to merge");
    if (model_hash(base) != merged->lineage.parent ||
        (round.number > 1 && base->lineage.round.number != round.number - 1))
        return failure("is not the model that the others were trained from");
    return 0;
}

/* Nesterov's form: the next round begins at the mean, plus the way that the velocity will go. */
static int look_ahead(struct model *merged, const struct model *base, float momentum)
{
    size_t trained = merged->trained_count, count = merged->members * trained;
    float *velocity = arena_allocate(&merged->arena, count, sizeof *velocity);
    if (!velocity)
        return -1;
    merged->outer_momentum = velocity;
    /* A run's first round begins at rest, even from a model that another run left unfinished. */
    if (base->outer_momentum && merged->lineage.round.number != 1)
        memcpy(velocity, base->outer_momentum, count * sizeof *velocity);
    if (merged->lineage.rows == 0)
        return 0;
    for (size_t number = 0; number < merged->members; number++, velocity += trained) {
        float *weights = model_member(merged, number).weights;
        const float *parent = model_member(base, number).weights;
        for (size_t i = 0; i < trained; i++) {
            velocity[i] = momentum * velocity[i] + (weights[i] - parent[i]);
            weights[i] += momentum * velocity[i];
        }
    }
    return 0;
}

static int add_base(const struct merge *merge, struct model *merged, const struct model *base)
{
    if (check_base(base, merged) < 0)
        return failure_in("%s", input_name(merge->base));
    /* After the last round no training follows that could correct an overshoot. */
    struct fraction round = merged->lineage.round;
    bool last = round.count && round.number == round.count;
    return merge->momentum > 0 && !last ? look_ahead(merged, base, (float)merge->momentum) : 0;
}

/* The first model is taken over, and becomes the mean. */
static int add_model(struct model *merged, struct entrant *entrants, size_t place,
                     struct model *model)
{
    if (place == 0) {
        *merged = *model;
        *model = (struct model){0};
        merged->outer_momentum = NULL;
    } else if (check_sibling(model, merged, entrants[0].name) < 0) {
        return failure_in("%s", entrants[place].name);
    } else if (entrants[place].identity != entrants[0].identity) {
        absorb(merged, model);
    }
    return 0;
}

static void read_one(void *context, size_t reader)
{
    struct batch *batch = context;
    const struct merge *merge = batch->merge;
    size_t place = batch->first + reader;
    const char *path = place < merge->count    ? merge->paths[place]
                       : place == merge->count ? merge->base
                                               : NULL;
    model_free(&batch->models[reader]);
    if (path && model_load(&batch->models[reader], path) < 0)
        snprintf(batch->errors[reader], ERROR_SIZE, "%s", error_message());
}

/* In the order of the operands, however many read them, since rounding depends on the order. */
static int add_all(struct batch *batch, struct pool *pool, struct model *merged,
                   struct entrant *entrants)
{
    const struct merge *merge = batch->merge;
    for (size_t place = 0; place < merge->count + (merge->base != NULL); place++) {
        size_t reader = place % pool_size(pool);
        struct model *model = &batch->models[reader];
        if (reader == 0) {
            batch->first = place;
            pool_run(pool, read_one, batch);
        }
        if (*batch->errors[reader])
            return failure("%s", batch->errors[reader]);
        if (place == merge->count)
            return add_base(merge, merged, model);
        entrants[place] = entrant_of(model, merge->paths[place]);
        if (add_model(merged, entrants, place, model) < 0)
            return -1;
    }
    return 0;
}

int merge_models(const struct merge *merge, struct model *merged)
{
    *merged = (struct model){0};
    struct batch batch = {.merge = merge};
    struct entrant *entrants = allocate(merge->count, sizeof *entrants);
    struct pool *pool =
        pool_create(smaller(merge->threads ? merge->threads : usable_cores(), MOST_READERS));
    int result = entrants && pool ? add_all(&batch, pool, merged, entrants) : -1;
    if (result == 0)
        result = check_entrants(entrants, merge->count, merged->lineage.shard.count);
    merged->lineage.shard = (struct fraction){0};
    for (size_t i = 0; i < MOST_READERS; i++)
        model_free(&batch.models[i]);
    pool_destroy(pool);
    free(entrants);
    return result;
}
