/*
 * Batch normalisation. Each thread sums its own rows; after a barrier, each adds up all the sums
 * for itself, which is cheaper than a second barrier. Where it can, the node that makes the values
 * sums them while they are in its cache. A frozen layer is the same map in training as out of it.
 *
 * With a pooling folded in, only the inputs that it picks are normalised, and only they have a
 * gradient from above.
 */
#include <string.h>

#include "backend/cpu/network.h"
#include "kernels/network/batchnorm.h"
#include "kernels/network/cpu/channels.h"

/* One for each thread. Each array has a value for each channel. */
struct batchnorm_scratch {
    double *sums[2], *products[2]; /* of the inputs, and of the gradient */
    float *inverse, *weight_gradient, *bias_gradient;
    struct channel_map forward, backward;
    struct channel_map signs; /* of the gains: below a negative one, pooling picks the least */
};

struct batchnorm {
    struct batchnorm_scratch *scratches;
    struct image_pooling pooling;
    char *argmax;
    float *picked; /* the inputs that have an output */
};

static void create_pooling(struct backend *backend, const struct stage *stage,
                           struct batchnorm *own)
{
    size_t batch = backend->setup.batch;
    own->pooling = pooling_of(stage, stage->pooling);
    own->argmax = arena_allocate(&backend->arena, batch, argmax_bytes(&own->pooling));
    own->picked =
        arena_allocate(&backend->arena, batch * extent_size(stage->output), sizeof(float));
    need_scratch(backend, extent_size(stage->input));
}

static void create(struct backend *backend, struct node *node)
{
    struct arena *arena = &backend->arena;
    size_t channels = node->stage->input.channels;
    struct batchnorm *own = node->own = arena_allocate(arena, 1, sizeof *own);
    if (!own)
        return;
    struct batchnorm_scratch *scratches = own->scratches =
        arena_allocate(arena, backend->threads, sizeof *scratches);
    own->picked = node->inputs.values;
    if (node->stage->pooling)
        create_pooling(backend, node->stage, own);
    for (size_t member = 0; scratches && member < backend->threads; member++) {
        struct batchnorm_scratch *scratch = &scratches[member];
        float **arrays[] = {&scratch->inverse,       &scratch->weight_gradient,
                            &scratch->bias_gradient, &scratch->forward.centre,
                            &scratch->forward.gain,  &scratch->forward.offset,
                            &scratch->backward.gain, &scratch->backward.offset,
                            &scratch->signs.gain,    &scratch->signs.offset};
        for (size_t i = 0; i < COUNT_OF(arrays); i++)
            *arrays[i] = arena_allocate(arena, channels, sizeof(float));
        scratch->backward.centre = scratch->forward.centre;
        scratch->signs.centre = scratch->signs.offset;
        for (size_t i = 0; i < 2; i++) {
            scratch->sums[i] = arena_allocate(arena, channels, sizeof(double));
            scratch->products[i] = arena_allocate(arena, channels, sizeof(double));
        }
    }
    const struct stage *stage = node->stage, *reader = stage->completed_by;
    struct node *source = node_of(backend, stage->source);
    node->inputs_come_summed =
        stage->learns && stage->source->kind == STAGE_CONV && !source->sums_for;
    node->gradient_comes_summed =
        stage->learns && reader && reader->kind != STAGE_DENSE && reader->kind != STAGE_RECURRENT;
    if (node->inputs_come_summed)
        source->sums_for = node;
}

static struct batchnorm_scratch *my_scratch(const struct worker *worker, const struct node *node)
{
    const struct batchnorm *own = node->own;
    return own->scratches + worker->member;
}

static struct grid pixels_of(struct extent image)
{
    return (struct grid){image.height * image.width, image.channels, image.channels};
}

const float *batchnorm_picked(const struct node *node)
{
    const struct batchnorm *own = node->own;
    return own->picked;
}

void batchnorm_sum(const struct worker *worker, const struct node *node, bool of_gradient,
                   size_t place, size_t count)
{
    struct batchnorm_scratch *scratch = my_scratch(worker, node);
    const float *values = of_gradient ? node->gradient.values : node->inputs.values;
    size_t channels = node->stage->input.channels;
    add_channel_sums(scratch->sums[of_gradient], scratch->products[of_gradient], values + place,
                     (of_gradient ? batchnorm_picked(node) : values) + place,
                     (struct grid){count / channels, channels, channels});
}

/* Completes one pair of sums, and clears the other for its next turn. */
static void sum_together(const struct worker *worker, const struct node *node, bool of_gradient)
{
    struct batchnorm_scratch *scratch = my_scratch(worker, node);
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = of_gradient ? node->gradient.columns : node->inputs.columns;
    size_t channels = node->stage->input.channels;
    memset(scratch->sums[!of_gradient], 0, channels * sizeof **scratch->sums);
    memset(scratch->products[!of_gradient], 0, channels * sizeof **scratch->products);
    if (of_gradient ? node->gradient_comes_summed : node->inputs_come_summed)
        return;
    batchnorm_sum(worker, node, of_gradient, mine.first * size, mine.count * size);
    barrier(worker);
}

struct totals {
    double sum, product, count;
};

static struct totals totals_of(const struct worker *worker, const struct node *node,
                               bool of_gradient, size_t channel)
{
    const struct batchnorm_scratch *scratches = ((const struct batchnorm *)node->own)->scratches;
    struct totals totals = {.count =
                                (double)(worker->step->count * pixels_of(node->stage->input).rows)};
    for (size_t member = 0; member < worker->backend->threads; member++) {
        totals.sum += scratches[member].sums[of_gradient][channel];
        totals.product += scratches[member].products[of_gradient][channel];
    }
    return totals;
}

static void pick(const struct worker *worker, const struct node *node, size_t row,
                 bool has_negative)
{
    const struct batchnorm *own = node->own;
    const float *inputs = node->inputs.values + row * node->inputs.columns;
    size_t place = row * node->gradient.columns;
    char *argmax = own->argmax + row * argmax_bytes(&own->pooling);
    if (!has_negative) {
        pool_image(own->picked + place, argmax, inputs, &own->pooling);
        return;
    }
    struct channel_map signs = my_scratch(worker, node)->signs;
    channels_map(worker->scratch, inputs, signs, pixels_of(node->stage->input));
    pool_image(node->outputs + place, argmax, worker->scratch, &own->pooling);
    channels_map(own->picked + place, node->outputs + place, signs, pixels_of(node->stage->output));
}

static void forward(const struct worker *worker, struct node *node)
{
    const struct step *step = worker->step;
    struct batchnorm_scratch *scratch = my_scratch(worker, node);
    size_t channels = node->stage->input.channels, size = node->gradient.columns;
    const struct batchnorm *own = node->own;
    const float *weights = weights_of(worker->backend, node, WEIGHT);
    const float *biases = weights_of(worker->backend, node, BIAS);
    float *means = weights_of(worker->backend, node, RUNNING_MEAN);
    float *variances = weights_of(worker->backend, node, RUNNING_VARIANCE);
    bool learns = step->training && node->stage->learns, has_negative = false;
    if (learns)
        sum_together(worker, node, false);
    for (size_t i = 0; i < channels; i++) {
        struct spread spread;
        if (learns) {
            struct totals totals = totals_of(worker, node, false, i);
            spread = spread_of(totals.sum, totals.product, totals.count);
            if (worker->member == 0)
                follow_spread(&means[i], &variances[i], spread, step->statistics_rate);
        } else {
            spread = (struct spread){means[i], variances[i]};
        }
        scratch->inverse[i] = inverse_deviation(spread.variance);
        scratch->forward.centre[i] = spread.mean;
        scratch->forward.gain[i] = scratch->inverse[i] * weights[i];
        scratch->forward.offset[i] = biases[i];
        scratch->signs.gain[i] = weights[i] < 0 ? -1 : 1;
        has_negative |= weights[i] < 0;
    }

    struct range mine = my_share(worker, step->count, 1);
    for (size_t place = mine.first * size; place < (mine.first + mine.count) * size;
         place += size) {
        if (node->stage->pooling)
            pick(worker, node, place / size, has_negative);
        channels_map(node->outputs + place, own->picked + place, scratch->forward,
                     pixels_of(node->stage->output));
        finish_outputs(worker, node, place, size);
    }
}

static void backward(const struct worker *worker, struct node *node, const struct route *route)
{
    struct batchnorm_scratch *scratch = my_scratch(worker, node);
    const float *weights = weights_of(worker->backend, node, WEIGHT);
    if (node->stage->learns)
        sum_together(worker, node, true);
    for (size_t i = 0; node->stage->learns && i < node->stage->input.channels; i++) {
        struct totals totals = totals_of(worker, node, true, i);
        struct batchnorm_gradient gradient =
            batchnorm_gradient_of(totals.sum, totals.product, totals.count,
                                  scratch->forward.centre[i], scratch->inverse[i], weights[i]);
        scratch->weight_gradient[i] = gradient.weight;
        scratch->bias_gradient[i] = gradient.bias;
        scratch->backward.gain[i] = gradient.gain;
        scratch->backward.offset[i] = gradient.offset;
    }
    if (!route->to)
        return;

    struct range mine = my_share(worker, worker->step->count, 1);
    const struct batchnorm *own = node->own;
    size_t size = node->inputs.columns;
    for (size_t row = mine.first, place = row * size; row < mine.first + mine.count;
         row++, place += size) {
        const float *gradient = node->gradient.values + row * node->gradient.columns;
        if (node->stage->pooling) {
            unpool_image(gradient, own->argmax + row * argmax_bytes(&own->pooling), worker->scratch,
                         &own->pooling);
            gradient = worker->scratch;
        }
        channels_mix(values_of(worker->backend, route->result) + place, node->inputs.values + place,
                     scratch->backward, gradient, scratch->forward.gain,
                     pixels_of(node->stage->input));
        finish_gradient(worker, route, place, size);
    }
}

static void update_node(const struct worker *worker, struct node *node)
{
    const struct batchnorm_scratch *scratch = my_scratch(worker, node);
    struct range mine = my_share(worker, node->stage->input.channels, LANES);
    struct grid grid = flat_grid(mine.count);
    update_parameter(worker, parameter_of(node, WEIGHT), mine.first, grid,
                     scratch->weight_gradient + mine.first);
    update_parameter(worker, parameter_of(node, BIAS), mine.first, grid,
                     scratch->bias_gradient + mine.first);
}

const struct node_kind cpu_batchnorm = {create, forward, backward, update_node};
