/*
 * For direct convolutions, which keep an image's size. A strip is a run of the batch's pixels, with
 * those on either side that its windows reach. It comes into shared memory once, and ldmatrix, for
 * which each lane has an address of its own, makes the patches of it.
 *
 * A piece is one vec8 of a patch. Where it lies outside the image, its lane points to zeros.
 */
#ifndef NETWORK_CUDA_STRIPS_CUH
#define NETWORK_CUDA_STRIPS_CUH

#include "kernels/network/cuda/hopper.cuh"

constexpr uint32_t STRIP_PIXELS = 256, WIDEST_DIRECT_WINDOW = 7, MOST_STRIP_SLOTS = 4;

/* A byte for a window's rows and one for its columns. The last of each is always outside. */
using TapBits = uint16_t;
constexpr TapBits EVERY_TAP = 0xffff;

struct Piece {
    uint16_t offset; /* from the window's corner in a strip, in vec8s */
    TapBits tap;
};

/* Hides how a value was made, or the compiler would make it anew in the innermost loop. */
DEVICE uint32_t opaque(uint32_t value)
{
    asm volatile("" : "+r"(value));
    return value;
}

/* A lane's pixel, as the address of its window's corner. */
struct Corner {
    uint32_t address, outside;

    template <bool K_MAJOR> DEVICE uint4 fragment(Piece piece, uint32_t instead) const
    {
        uint32_t inside = opaque(address + piece.offset * PIECE_BYTES);
        return load_fragment<K_MAJOR>(
            __cvta_shared_to_generic(outside & piece.tap ? instead : inside));
    }
};

struct Strips {
    const uint4 *values;
    Divisor width, height, side, vecs;
    uint32_t pixels, pieces, reach;
    uint32_t line; /* a pixel's vec8s in a strip: odd, so that eight pixels use all the banks */

    Strips(const queue &queue, const void *images, layout image, window window)
        : values(static_cast<const uint4 *>(images)), width(image.width), height(image.height),
          side(window.width), vecs(image.pitch / VEC8), pixels(queue.rows * layout_pixels(image)),
          pieces(window_taps(window) * vecs.value), reach(window.pad * (image.width + 1)),
          line(vecs.value | 1)
    {
    }
    /* In vec8s, for so many pixels. */
    uint32_t size(uint32_t count) const
    {
        return (count + 2 * reach) * line;
    }

    /* By a warpgroup. */
    DEVICE void copy(uint4 *strip, uint32_t first, uint32_t count) const
    {
        uint32_t begin = (first - reach) * vecs.value, spare = line - vecs.value;
#pragma unroll 2
        for (uint32_t i = threadIdx.x % GROUP; i < (count + 2 * reach) * vecs.value; i += GROUP) {
            uint32_t pixel = i;
            vecs.peel(pixel);
            if (begin + i < pixels * vecs.value)
                start_piece<false>(strip + i + pixel * spare, values + (begin + i), true);
        }
    }

    DEVICE TapBits taps_outside(uint32_t pixel) const
    {
        auto outside = [&](int32_t at, int32_t size) {
            int32_t pad = side.value / 2, end = min(int32_t(side.value), size + pad - at);
            return 0xff - (1 << end) + (1 << max(pad - at, 0));
        };
        bool present = pixel < pixels;
        uint32_t x = width.peel(pixel), y = height.peel(pixel);
        return present ? outside(y, height.value) | outside(x, width.value) << 8 : EVERY_TAP;
    }

    DEVICE Piece piece(uint32_t number) const
    {
        if (number >= pieces)
            return {0, EVERY_TAP};
        uint32_t y = number, vec = vecs.peel(y), x = side.peel(y);
        return {uint16_t((y * width.value + x) * line + vec), TapBits(1 << y | 0x100 << x)};
    }
};

/* In shared memory: the barriers of a ring whose slots a warpgroup fills by cp.async. */
struct StripRing {
    Mbarrier filled[MOST_STRIP_SLOTS], emptied[MOST_STRIP_SLOTS];
    uint4 zeros;

    DEVICE void reset(uint32_t reading_warps)
    {
        for (uint32_t slot = 0; slot < MOST_STRIP_SLOTS; slot++) {
            filled[slot].reset(2 * GROUP);
            emptied[slot].reset(reading_warps);
        }
        zeros = {};
    }

    struct Cursor {
        StripRing &ring;
        uint4 *first;
        uint32_t slots, slot_size, slot = 0, phase = 0;

        DEVICE void advance()
        {
            phase ^= ++slot == slots;
            slot = slot == slots ? 0 : slot;
        }
        template <class Copy> DEVICE void fill(Copy copy)
        {
            ring.emptied[slot].await(phase ^ 1);
            copy(first + slot * slot_size);
            ring.filled[slot].arrive_after_copies();
            advance();
        }
        template <class Read> DEVICE void consume(Read read)
        {
            ring.filled[slot].await(phase);
            read(first + slot * slot_size);
            ring.emptied[slot].arrive_as_warp();
            advance();
        }
    };
};

/* How many fit beside so many bytes. A direct convolution needs two. */
inline uint32_t strip_slots(size_t other_bytes, size_t slot_size)
{
    size_t room = HOPPER_SHARED_BYTES - std::min(other_bytes, HOPPER_SHARED_BYTES);
    return std::min<size_t>(room / (slot_size * sizeof(uint4)), MOST_STRIP_SLOTS);
}

#endif
