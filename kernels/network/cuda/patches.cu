/*
 * A first layer's patches, written out. A picture has too few channels to fill a vec8, let alone a
 * panel, but a whole window of them does.
 */
#include "kernels/network/cuda/device.cuh"

constexpr uint32_t THREADS = 256, BLOCKS_EACH = 4;

struct Patching {
    layout image, patches;
    struct window window;
    Divisor vecs_along, width, height, run; /* a run is the values of one row of a window */
    uint32_t rows, rows_at_once;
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
    for (uint32_t row = first; first < job.rows_at_once && row < job.rows;
         row += job.rows_at_once) {
        uint32_t image = row, x = job.width.peel(image) * job.window.stride * job.image.channels;
        uint32_t y = job.height.peel(image) * job.window.stride;
        const T *from = images + image * job.image.pitch;
        Vec8 vec;
        UNROLLED
        for (int i = 0; i < VEC8; i++) {
            bool inside = y + downs[i] < job.image.height && x + alongs[i] < line;
            vec[i] = inside ? from[(y + downs[i]) * line + (x + alongs[i])] : T(0.0f);
        }
        store_vec8(patches + row * job.patches.pitch + column, vec);
    }
}

void take_patches(const queue *queue, const void *images, layout image, window window, const op *op)
{
    uint32_t vecs_along = op->input.pitch / VEC8, rows = queue->rows * layout_pixels(op->input);
    uint32_t rows_at_once =
        std::clamp(queue->multiprocessors * BLOCKS_EACH * THREADS / vecs_along, 1u, rows);
    Patching job = {image,
                    op->input,
                    window,
                    vecs_along,
                    op->input.width,
                    op->input.height,
                    window.width * image.channels,
                    rows,
                    rows_at_once};
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        launch(*queue, ORDER_AFTER, copy_patches<T>, ceil_div(rows_at_once * vecs_along, THREADS),
               THREADS, 0, job, static_cast<const T *>(images),
               static_cast<T *>(const_cast<void *>(op->inputs)));
    });
}
