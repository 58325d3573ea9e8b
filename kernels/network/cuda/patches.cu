/*
 * A first layer's patches, written out. A picture has too few channels to fill a vec8, let alone a
 * panel, but a whole window of them does.
 */
#include "kernels/network/cuda/device.cuh"

constexpr uint32_t THREADS = 256, BLOCKS_EACH = 3, ROWS_AT_ONCE = 4;

struct Patching {
    layout image, patches;
    struct window window;
    Divisor vecs_along, width, height, run; /* a run is the values of one row of a window */
    uint32_t rows, rows_apart;
};

/* Each thread keeps to one vec8 of the patch, so that it works out where its values are once. */
template <class T>
static __global__
__launch_bounds__(THREADS, BLOCKS_EACH) void copy_patches(const __grid_constant__ Patching job,
                                                          const T *images, T *patches)
{
    uint32_t first = blockIdx.x * THREADS + threadIdx.x, column = job.vecs_along.peel(first) * VEC8;
    uint32_t line = job.image.width * job.image.channels, downs[VEC8], alongs[VEC8];
    UNROLLED
    for (int i = 0; i < VEC8; i++) {
        downs[i] = column + i;
        alongs[i] = job.run.peel(downs[i]) - job.window.pad * job.image.channels;
        downs[i] = downs[i] < job.window.height ? downs[i] - job.window.pad : INT32_MAX;
    }
    enter();
    for (uint32_t top = first; first < job.rows_apart && top < job.rows;
         top += ROWS_AT_ONCE * job.rows_apart) {
        Vec8 vecs[ROWS_AT_ONCE];
        UNROLLED
        for (uint32_t turn = 0; turn < ROWS_AT_ONCE; turn++) {
            uint32_t image = min(top + turn * job.rows_apart, job.rows - 1);
            uint32_t x = job.width.peel(image) * job.window.stride * job.image.channels;
            uint32_t y = job.height.peel(image) * job.window.stride;
            const T *from = images + image * job.image.pitch;
            UNROLLED
            for (int i = 0; i < VEC8; i++) {
                bool inside = y + downs[i] < job.image.height && x + alongs[i] < line;
                vecs[turn][i] = inside ? from[(y + downs[i]) * line + (x + alongs[i])] : T(0.0f);
            }
        }
        UNROLLED
        for (uint32_t turn = 0, row = top; turn < ROWS_AT_ONCE; turn++, row += job.rows_apart)
            if (row < job.rows)
                store_vec8(patches + row * job.patches.pitch + column, vecs[turn]);
    }
}

void take_patches(const queue *queue, const void *images, layout image, window window, const op *op)
{
    uint32_t vecs_along = op->input.pitch / VEC8, rows = queue->rows * layout_pixels(op->input);
    uint32_t rows_apart =
        std::clamp(queue->multiprocessors * BLOCKS_EACH * THREADS / vecs_along, 1u, rows);
    Patching job = {image,
                    op->input,
                    window,
                    vecs_along,
                    op->input.width,
                    op->input.height,
                    window.width * image.channels,
                    rows,
                    rows_apart};
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        launch(*queue, ORDER_AFTER, copy_patches<T>, ceil_div(rows_apart * vecs_along, THREADS),
               THREADS, 0, job, static_cast<const T *>(images),
               static_cast<T *>(const_cast<void *>(op->inputs)));
    });
}
