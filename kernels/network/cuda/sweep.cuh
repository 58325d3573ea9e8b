/*
 * What Hopper's convolutions share: TMA's im2col mode, which walks a window over a batch of images
 * and gives zeros for the padding, and the ring of slots that one thread keeps filling with it.
 */
#ifndef NETWORK_CUDA_SWEEP_CUH
#define NETWORK_CUDA_SWEEP_CUH

#include "kernels/network/cuda/hopper.cuh"

/* The limits of cuTensorMapEncodeIm2col() on four axes. */
constexpr int32_t FARTHEST_CORNER = 127;
constexpr uint32_t LONGEST_SWEEP_STEP = 8;

/* The places of a window's corner: a grid in each image, `step` apart from (corner, corner). */
struct Sweep {
    CUtensorMap map;
    Divisor along, down;
    int32_t corner;
    uint32_t step;

    struct Origin {
        int32_t x, y;
        uint32_t image;
    };

    Sweep(const queue &queue, const void *values, layout image, layout grid, int32_t first,
          uint32_t stride, uint32_t places_a_request)
        : along(grid.width), down(grid.height), corner(first), step(stride)
    {
        cuuint64_t pixel = image.pitch * sizeof(bf16);
        cuuint64_t extents[] = {image.pitch, image.width, image.height, queue.rows};
        cuuint64_t strides[] = {pixel, pixel * image.width, pixel * layout_pixels(image)};
        auto short_of_edge = [&](uint32_t count, uint32_t size) {
            return corner + int(step * (count - 1)) - int(size - 1);
        };
        int lower[] = {corner, corner}, upper[] = {short_of_edge(grid.width, image.width),
                                                   short_of_edge(grid.height, image.height)};
        cuuint32_t steps[] = {1, step, step, 1};
        static const auto encode = FROM_DRIVER(cuTensorMapEncodeIm2col);
        encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 4, const_cast<void *>(values), extents,
               strides, lower, upper, PANEL, places_a_request, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
               CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
               CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    }
    DEVICE Origin origin(uint32_t place) const
    {
        int32_t x = along.peel(place) * step, y = down.peel(place) * step;
        return {corner + x, corner + y, place};
    }
    /* For each place from `from` on, the pixel that lies this far into its window. */
    DEVICE void request(Line *to, Origin from, uint32_t channel, uint16_t y, uint16_t x,
                        Mbarrier &barrier) const
    {
        asm volatile("cp.async.bulk.tensor.4d." TMA_DESTINATION
                     ".global.im2col.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};" ::"r"(shared_address(to)),
                     "l"(&map), "r"(channel), "r"(from.x), "r"(from.y), "r"(from.image),
                     "r"(shared_address(&barrier)), "h"(x), "h"(y)
                     : "memory");
    }
};

/* An array [line][tap][channel], from which TMA cuts square panels at one tap. */
struct Panels {
    CUtensorMap map;

    Panels(const void *values, uint32_t lines, uint32_t taps, uint32_t pitch)
    {
        cuuint64_t extents[] = {pitch, taps, lines};
        cuuint64_t strides[] = {pitch * sizeof(bf16), taps * pitch * sizeof(bf16)};
        cuuint32_t box[] = {PANEL, 1, PANEL};
        encode_tiled(map, values, 3, extents, strides, box, CU_TENSOR_MAP_SWIZZLE_128B);
    }
    DEVICE void request(Line *to, uint32_t line, uint32_t tap, uint32_t channel,
                        Mbarrier &barrier) const
    {
        asm volatile("cp.async.bulk.tensor.3d." TMA_DESTINATION
                     ".global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3, %4}], [%5];" ::"r"(shared_address(to)),
                     "l"(&map), "r"(channel), "r"(tap), "r"(line), "r"(shared_address(&barrier))
                     : "memory");
    }
};

/* In shared memory. Each role goes round it with a cursor of its own. */
template <class Slot, uint32_t SLOTS> struct Ring {
    alignas(RING_ALIGNMENT) Slot slots[SLOTS];
    Mbarrier filled[SLOTS], emptied[SLOTS];

    DEVICE void reset(uint32_t reading_warps)
    {
        for (uint32_t slot = 0; slot < SLOTS; slot++) {
            filled[slot].reset();
            emptied[slot].reset(reading_warps);
        }
    }

    struct Cursor {
        Ring &ring;
        uint32_t slot = 0, phase = 0;

        DEVICE void advance()
        {
            phase ^= ++slot == SLOTS;
            slot = slot == SLOTS ? 0 : slot;
        }
        /* `request` asks TMA for so many bytes. */
        template <class Request> DEVICE void fill(uint32_t bytes, Request request)
        {
            ring.emptied[slot].await(phase ^ 1);
            ring.filled[slot].expect(bytes);
            request(ring.slots[slot], ring.filled[slot]);
            advance();
        }
        /* Runs wgmma on the next `count` slots, and frees each once the next one has begun. */
        template <class Multiply> DEVICE void consume(uint32_t count, Multiply multiply)
        {
            uint32_t last = 0;
#pragma unroll 1
            for (uint32_t turn = 0; turn < count; turn++) {
                ring.filled[slot].await(phase);
                wgmma_fence();
                multiply(ring.slots[slot]);
                wgmma_commit();
                wgmma_wait<1>();
                if (turn > 0)
                    ring.emptied[last].arrive_as_warp();
                last = slot;
                advance();
            }
            wgmma_wait<0>();
            if (count > 0)
                ring.emptied[last].arrive_as_warp();
        }
    };
};

#endif
