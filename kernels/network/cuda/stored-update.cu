/* The update from stored gradients: clipping has to see them all before it can use any. */
#include <algorithm>

#include "kernels/network/cuda/optimizer.cuh"

constexpr uint32_t THREADS = 512;

static __global__ void sum_squares(const float *gradients, uint32_t count, double *squares)
{
    __shared__ double of_warps[THREADS / WARP];
    enter();
    double sum = 0;
    for (uint32_t place = (blockIdx.x * THREADS + threadIdx.x) * VEC8; place < count;
         place += gridDim.x * THREADS * VEC8) {
        Vec8 vec = load_vec8(gradients + place);
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            sum += double(vec[i]) * vec[i];
    }
    sum = sum_of_lanes(sum);
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    sum = sum_of_lanes(threadIdx.x < THREADS / WARP ? of_warps[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        squares[blockIdx.x] = sum;
}

template <class T>
static __global__ void update_all(Optimizer<T> optimizer, device_parameters all, float limit,
                                  const double *squares, const step *step)
{
    const update with_decay = step->update;
    enter();
    double sum = 0;
    for (uint32_t block = threadIdx.x % WARP; block < gridDim.x; block += WARP)
        sum += squares[block];
    float factor = clip_factor(sum_of_lanes(sum), limit);

    for (uint32_t place = (blockIdx.x * THREADS + threadIdx.x) * VEC8; place < all.count;
         place += gridDim.x * THREADS * VEC8) {
        auto state = optimizer.fetch(place);
        Vec8 gradient = SplitPlanes{all.gradients, all.count}.load(place);
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            gradient[i] *= factor;
        update update = with_decay;
        update.decay = place < all.matrix_count ? update.decay : 0;
        if (place < all.embedding_count) {
            /* The next step writes only the gradients of the rows that it uses. */
            optimizer.gradients.store(place, {});
            update = embedding_update(update, all.adamw);
        }
        if (place >= all.embedding_count || gradient.any())
            optimizer.apply(update, place, gradient, state);
    }
}

void apply_stored(const queue *queue, const device_parameters *parameters, float limit,
                  double *squares)
{
    uint32_t blocks =
        std::min<uint32_t>(ceil_div(parameters->count, THREADS * VEC8), MOST_NORM_BLOCKS);
    launch(*queue, ORDER_AFTER, sum_squares, blocks, THREADS, 0, parameters->gradients,
           parameters->count, squares);
    with_type(*queue, [&](auto type) {
        Optimizer<decltype(type)> optimizer(*parameters);
        optimizer.stores = false;
        launch(*queue, ORDER_AFTER, update_all<decltype(type)>, blocks, THREADS, 0, optimizer,
               *parameters, limit, squares, queue->step);
    });
}
