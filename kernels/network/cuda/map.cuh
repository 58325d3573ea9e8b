/*
 * A kernel with a thread for each vec8: a source makes it, and an epilogue takes it.
 */
#ifndef NETWORK_CUDA_MAP_CUH
#define NETWORK_CUDA_MAP_CUH

#include "kernels/network/cuda/epilogues.cuh"

template <class Source, class Epilogue>
__global__ void map_vec8s(const __grid_constant__ Source source,
                          const __grid_constant__ Epilogue epilogue, const step *step,
                          uint32_t rows, Divisor vecs_along)
{
    const struct step now = *step;
    uint32_t row = blockIdx.x * blockDim.x + threadIdx.x, column = vecs_along.peel(row) * VEC8;
    enter();
    if (row < rows) {
        auto fetched = epilogue.fetch(row, column);
        epilogue.apply(now, row, column, source(now, row, column), fetched);
    }
}

/* The source for values that are in memory as they are. */
template <class T> struct Stored {
    const void *values;
    uint32_t columns;

    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t column) const
    {
        return load_vec8(static_cast<const T *>(values) + row * columns + column);
    }
};

/* The epilogue that leaves them as they are. */
template <class T> struct Store {
    T *values;
    uint32_t columns;

    DEVICE bool fetch(uint32_t, uint32_t) const
    {
        return false;
    }
    DEVICE void apply(const step &, uint32_t row, uint32_t column, const Vec8 &vec, bool) const
    {
        store_vec8(values + row * columns + column, vec);
    }
};

/* Over a batch of rows with this layout. */
template <class Source, class Epilogue>
void map(const queue &queue, layout layout, const Source &source, const Epilogue &epilogue)
{
    constexpr uint32_t threads = 256;
    uint32_t rows = queue.rows * layout_pixels(layout), vecs_along = layout.pitch / VEC8;
    launch(queue, ORDER_AFTER, map_vec8s<Source, Epilogue>, ceil_div(rows * vecs_along, threads),
           threads, 0, source, epilogue, queue.step, rows, Divisor(vecs_along));
}

#endif
