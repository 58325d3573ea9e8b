/*
 * A tile's shape, and a slice of an operand in shared memory.
 */
#ifndef NETWORK_CUDA_SLICE_CUH
#define NETWORK_CUDA_SLICE_CUH

#include "kernels/network/cuda/operands.cuh"

constexpr uint32_t FRAGMENT = 16; /* mma's rows and terms, and twice its columns */
constexpr uint32_t PIECE_BYTES = 16, PANEL_BYTES = 128;

template <uint32_t ROWS, uint32_t COLUMNS, uint32_t TERMS, uint32_t WARPS_DOWN,
          uint32_t WARPS_ALONG, uint32_t WARPS_DEEP, uint32_t SLOTS>
struct Tile {
    static constexpr uint32_t rows = ROWS, columns = COLUMNS, terms = TERMS, slots = SLOTS;
    static constexpr uint32_t warps_down = WARPS_DOWN, warps_along = WARPS_ALONG,
                              warps_deep = WARPS_DEEP;
    static constexpr uint32_t threads = WARPS_DOWN * WARPS_ALONG * WARPS_DEEP * WARP;
    /* Of the sums in shared memory. The spare vec8 spreads them over the banks, and holds row
     * sums. */
    static constexpr uint32_t pitch = COLUMNS + VEC8;
    using Layers = float (*)[ROWS][pitch];
};

DEVICE uint32_t shared_address(const void *pointer)
{
    return __cvta_generic_to_shared(pointer);
}

/* Starts to copy 16 bytes to shared memory, or zeros where they are not `present`. */
template <bool THROUGH_L1> DEVICE void start_piece(const void *to, const void *from, bool present)
{
    uint32_t size = present ? PIECE_BYTES : 0;
    if (THROUGH_L1)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                     "l"(from), "r"(size));
    else
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                     "l"(from), "r"(size));
}

DEVICE void await_copies()
{
    asm volatile("cp.async.wait_all;" ::: "memory");
}

/*
 * A fragment is sixteen lines by sixteen terms, in quarters: lines 0 to 7 and then 8 to 15, for
 * each eight terms. Each lane points to one piece of it, which begins at this line and term.
 */
template <bool K_MAJOR> DEVICE uint2 fragment_corner()
{
    uint32_t lane = threadIdx.x % WARP;
    return {lane / 8 % 2 * 8 + (K_MAJOR ? lane % 8 : 0), lane / 16 * 8 + (K_MAJOR ? 0 : lane % 8)};
}

template <bool K_MAJOR> DEVICE uint4 load_fragment(const void *piece)
{
    uint4 q;
    if (K_MAJOR)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(q.x), "=r"(q.y), "=r"(q.z), "=r"(q.w)
                     : "r"(shared_address(piece)));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(q.x), "=r"(q.y), "=r"(q.z), "=r"(q.w)
                     : "r"(shared_address(piece)));
    return q;
}

/*
 * A slice lies as in global memory, but cut into panels no wider than the banks. Within a panel's
 * row the pieces trade places by the row's number, so that a column of them uses every bank. This
 * is the layout that Hopper's TMA writes and its tensor cores read.
 */
template <class Operand, uint32_t LINES, uint32_t TERMS> struct Slice {
    using T = typename Operand::Value;
    static constexpr bool k_major = Operand::k_major;
    static constexpr uint32_t rows = k_major ? LINES : TERMS, columns = k_major ? TERMS : LINES;
    static constexpr uint32_t width =
        columns * sizeof(T) < PANEL_BYTES ? columns : PANEL_BYTES / sizeof(T);
    static constexpr uint32_t piece = PIECE_BYTES / sizeof(T), pieces = width / piece;

    T panels[columns / width][rows][width];

    DEVICE const T &in_row(uint32_t row, uint32_t column) const
    {
        uint32_t swizzle = row / (PANEL_BYTES / PIECE_BYTES / pieces) % pieces;
        return panels[column / width][row][column % width ^ swizzle * piece];
    }
    DEVICE const T &at(uint32_t line, uint32_t term) const
    {
        return k_major ? in_row(line, term) : in_row(term, line);
    }

    /* All threads share the copy. */
    template <uint32_t THREADS>
    DEVICE void start_copy(const Operand &operand, uint32_t first_line, uint32_t first_term)
    {
        constexpr uint32_t per_row = columns / piece, rows_at_once = THREADS / per_row;
        static_assert(rows % rows_at_once == 0);
        uint32_t column = threadIdx.x % per_row * piece;
        UNROLLED
        for (uint32_t top = 0; top < rows; top += rows_at_once) {
            uint32_t row = top + threadIdx.x / per_row, place;
            bool present =
                operand.matrix.locate(row + (k_major ? first_line : first_term),
                                      column + (k_major ? first_term : first_line), place);
            start_piece<decltype(operand.matrix)::repeats && k_major>(
                &in_row(row, column), operand.matrix.values + (present ? place : 0), present);
        }
    }

    DEVICE uint4 fragment(uint32_t line, uint32_t term) const
    {
        uint2 corner = fragment_corner<k_major>();
        return load_fragment<k_major>(&at(line + corner.x, term + corner.y));
    }
};

/* One place in the ring through which a tile's operands stream. */
template <class Tile, class Left, class Right> struct Slot {
    Slice<Left, Tile::rows, Tile::terms> left;
    Slice<Right, Tile::columns, Tile::terms> right;
};

#endif
