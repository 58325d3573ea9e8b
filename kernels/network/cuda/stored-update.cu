/*
 * The update from stored gradients: clipping has to see them all before it can use any, and Muon a
 * whole matrix. Each row of a grid has one parameter.
 */
#include <algorithm>

#include "kernels/network/cuda/optimizer.cuh"
#include "kernels/network/muon.h"

constexpr uint32_t THREADS = 512;

/* Calls `work` with each of this thread's places among `count` from `first`. */
template <class Work> static DEVICE void for_places(uint32_t first, uint32_t count, Work work)
{
    for (uint32_t place = (blockIdx.x * THREADS + threadIdx.x) * VEC8; place < count;
         place += gridDim.x * THREADS * VEC8)
        work(first + place);
}

static DEVICE void add_squares(double &sum, const Vec8 &vec)
{
    UNROLLED
    for (int i = 0; i < VEC8; i++)
        sum += double(vec[i]) * vec[i];
}

static DEVICE void store_block_sum(double sum, double *of_blocks)
{
    __shared__ double of_warps[THREADS / WARP];
    sum = sum_of_lanes(sum);
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    sum = sum_of_lanes(threadIdx.x < THREADS / WARP ? of_warps[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        of_blocks[blockIdx.x] = sum;
}

static DEVICE double total_of(const double *of_blocks, uint32_t blocks)
{
    double sum = 0;
    for (uint32_t block = threadIdx.x % WARP; block < blocks; block += WARP)
        sum += __ldcg(of_blocks + block);
    return sum_of_lanes(sum);
}

/* After the whole gradient's sums of squares come those of each direction and its matrix. */
enum Norm { OF_DIRECTION, OF_WEIGHTS };

static DEVICE double *squares_of(const stored_update &job, Norm norm)
{
    return job.squares + (1 + 2 * blockIdx.y + norm) * MOST_NORM_BLOCKS;
}

static __global__ void sum_squares(const float *gradients, uint32_t count, double *squares)
{
    enter();
    double sum = 0;
    for_places(0, count, [&](uint32_t place) { add_squares(sum, load_vec8(gradients + place)); });
    store_block_sum(sum, squares);
}

/* Leaves Muon's direction in the gradient's place. */
template <class T>
static DEVICE void follow_gradient(const Optimizer<T> &optimizer, const stored_update &job,
                                   update update, float factor)
{
    const device_rule own = job.rules[blockIdx.y];
    double of_direction = 0, of_weights = 0;
    for_places(own.offset, own.count, [&](uint32_t place) {
        Vec8 vec = optimizer.gradients.load(place), velocity = optimizer.means.load(place);
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            vec[i] = muon_direction(update, factor * vec[i], &velocity[i]);
        optimizer.gradients.store(place, vec);
        optimizer.means.store(place, velocity);
        add_squares(of_direction, vec);
        add_squares(of_weights, optimizer.master.fetch(place).unpacked());
    });
    store_block_sum(of_direction, squares_of(job, OF_DIRECTION));
    store_block_sum(of_weights, squares_of(job, OF_WEIGHTS));
}

template <class T>
static __global__ void update_all(Optimizer<T> optimizer, stored_update job, uint32_t clip_blocks,
                                  const step *step)
{
    const device_rule own = job.rules[blockIdx.y];
    const update update = step->update;
    enter();
    float factor = clip_factor(total_of(job.squares, clip_blocks), job.clip);
    if (own.rule.kind == RULE_ORTHOGONAL)
        return follow_gradient(optimizer, job, update, factor);
    bool embedding = own.rule.kind == RULE_EMBEDDING;
    struct update settings = update_under(update, own.rule);
    if (embedding)
        settings = embedding_update(settings, optimizer.adamw);
    for_places(own.offset, own.count, [&](uint32_t place) {
        auto state = optimizer.fetch(place);
        Vec8 gradient = optimizer.gradients.load(place) * factor;
        if (embedding) /* the next step writes only the gradients of the rows that it uses */
            optimizer.gradients.store(place, {});
        if (!embedding || gradient.any())
            optimizer.apply(settings, place, gradient, state);
    });
}

template <class T>
static __global__ void scale_directions(Optimizer<T> optimizer, stored_update job)
{
    const device_rule own = job.rules[blockIdx.y];
    enter();
    if (own.rule.kind != RULE_ORTHOGONAL)
        return;
    float inverse = inverse_norm(total_of(squares_of(job, OF_DIRECTION), gridDim.x));
    for_places(own.offset, own.count, [&](uint32_t place) {
        store_vec8(static_cast<T *>(job.directions[0]) + place,
                   optimizer.gradients.load(place) * inverse);
    });
}

template <class T>
static __global__ void move_matrices(Master<T> master, stored_update job, const step *step)
{
    const device_rule own = job.rules[blockIdx.y];
    const update update = step->update;
    enter();
    if (own.rule.kind != RULE_ORTHOGONAL)
        return;
    float shrinkage =
        muon_shrinkage(update, own.rule, total_of(squares_of(job, OF_WEIGHTS), gridDim.x));
    for_places(own.offset, own.count, [&](uint32_t place) {
        Vec8 weights = master.fetch(place).unpacked();
        Vec8 orthogonal = load_vec8(static_cast<const T *>(job.directions[MUON_STEPS % 2]) + place);
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            weights[i] = muon_step(update, own.rule, shrinkage, weights[i], orthogonal[i]);
        master.store(place, weights);
    });
}

static uint32_t blocks_for(uint32_t count)
{
    return std::min<uint32_t>(ceil_div(count, THREADS * VEC8), MOST_NORM_BLOCKS);
}

static dim3 grid_of(const stored_update *job)
{
    return {blocks_for(ceil_div(job->longest, 4)), job->count};
}

void apply_stored(const queue *queue, const device_parameters *parameters, const stored_update *job)
{
    uint32_t clip_blocks = job->clip > 0 ? blocks_for(parameters->count) : 0;
    if (clip_blocks)
        launch(*queue, ORDER_AFTER, sum_squares, clip_blocks, THREADS, 0, parameters->gradients,
               parameters->count, job->squares);
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        Optimizer<T> optimizer(*parameters);
        optimizer.stores = false;
        launch(*queue, ORDER_AFTER, update_all<T>, grid_of(job), THREADS, 0, optimizer, *job,
               clip_blocks, queue->step);
        if (job->directions[0])
            launch(*queue, ORDER_AFTER, scale_directions<T>, grid_of(job), THREADS, 0, optimizer,
                   *job);
    });
}

void apply_orthogonal(const queue *queue, const device_parameters *parameters,
                      const stored_update *job)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        launch(*queue, ORDER_STRICT, move_matrices<T>, grid_of(job), THREADS, 0,
               Master<T>(*parameters), *job, queue->step);
    });
}
