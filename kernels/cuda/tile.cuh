/*
 * The tiled product: one block makes one tile of the result, and hands it to an epilogue.
 *
 * Slices of both operands stream through a ring in shared memory by cp.async. Warps share out the
 * tile's rows and columns, and in small tiles each slice's terms too, since a small product has
 * too few tiles to hide latency any other way. Their sums then meet in shared memory, from where
 * each thread takes whole octets, so that the epilogue's accesses are wide and coalesced.
 */
#ifndef CUDA_TILE_CUH
#define CUDA_TILE_CUH

#include "cuda/epilogues.cuh"
#include "cuda/operands.cuh"

constexpr uint32_t FRAGMENT = 16; /* mma's rows and terms, and twice its columns */

template <uint32_t ROWS, uint32_t COLUMNS, uint32_t TERMS, uint32_t WARPS_DOWN,
          uint32_t WARPS_ALONG, uint32_t WARPS_DEEP, uint32_t SLICES>
struct Tile {
    static constexpr uint32_t rows = ROWS, columns = COLUMNS, terms = TERMS, slices = SLICES;
    static constexpr uint32_t warps_down = WARPS_DOWN, warps_along = WARPS_ALONG,
                              warps_deep = WARPS_DEEP;
    static constexpr uint32_t threads = WARPS_DOWN * WARPS_ALONG * WARPS_DEEP * WARP;
    /* A warp's fragments. */
    static constexpr uint32_t down = ROWS / WARPS_DOWN / FRAGMENT,
                              along = COLUMNS / WARPS_ALONG / FRAGMENT;
    /* Of the sums in shared memory. The spare octet spreads them over the banks, and holds row
     * sums. */
    static constexpr uint32_t pitch = COLUMNS + OCTET;
};

/* A slice of an operand in shared memory, laid out as in global memory. */
template <class Operand, uint32_t LINES, uint32_t TERMS> struct Slice {
    using T = typename Operand::Value;
    static constexpr uint32_t piece = 16 / sizeof(T);
    static constexpr uint32_t rows = Operand::along ? LINES : TERMS;
    static constexpr uint32_t columns = Operand::along ? TERMS : LINES;

    /* With a piece to spare in each row, the eight rows that ldmatrix reads use every bank. */
    alignas(16) T values[rows][columns + piece];

    template <uint32_t THREADS, bool THROUGH_L1>
    DEVICE void start_copy(const Operand &operand, uint32_t first_line, uint32_t first_term)
    {
        constexpr uint32_t pieces = columns / piece, rows_at_once = THREADS / pieces;
        uint32_t column = threadIdx.x % pieces * piece;
        UNROLLED
        for (uint32_t top = 0; top < rows; top += rows_at_once) {
            uint32_t row = top + threadIdx.x / pieces, place;
            if (rows % rows_at_once && row >= rows)
                break;
            bool present =
                operand.matrix.locate(row + (Operand::along ? first_line : first_term),
                                      column + (Operand::along ? first_term : first_line), place);
            uint32_t to = __cvta_generic_to_shared(&values[row][column]);
            const T *from = operand.matrix.values + (present ? place : 0);
            if (THROUGH_L1)
                asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                             "r"(present ? 16 : 0));
            else
                asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                             "r"(present ? 16 : 0));
        }
    }

    DEVICE const T &at(uint32_t line, uint32_t term) const
    {
        return Operand::along ? values[line][term] : values[term][line];
    }

    /* Sixteen lines by sixteen terms, in quarters: lines 0 to 7, then 8 to 15, for each eight
     * terms. */
    DEVICE uint4 fragment(uint32_t line, uint32_t term) const
    {
        uint32_t lane = threadIdx.x % WARP;
        line += lane / 8 % 2 * 8 + (Operand::along ? lane % 8 : 0);
        term += lane / 16 * 8 + (Operand::along ? 0 : lane % 8);
        uint32_t from = __cvta_generic_to_shared(&at(line, term));
        uint4 q;
        if (Operand::along)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(q.x), "=r"(q.y), "=r"(q.z), "=r"(q.w)
                         : "r"(from));
        else
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(q.x), "=r"(q.y), "=r"(q.z), "=r"(q.w)
                         : "r"(from));
        return q;
    }
};

/* Sixteen rows by eight columns. Lane L has columns 2 (L % 4) and the next, of rows L / 4 and 8
 * below. */
DEVICE void multiply_add(float4 &sums, uint4 left, uint32_t right_first, uint32_t right_second)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right_first), "r"(right_second));
}

/* A warp's part of a tile. */
template <class Tile> struct Sums {
    float4 of[Tile::down][2 * Tile::along] = {};
    /* The left operand times a column of ones. The warps of a row take its fragments in turn. */
    float4 of_rows[parts_of(Tile::down, Tile::warps_along)] = {};
    uint32_t along = threadIdx.x / WARP % Tile::warps_along;
    uint32_t top =
        threadIdx.x / WARP / Tile::warps_along % Tile::warps_down * Tile::down * FRAGMENT;
    uint32_t first_column = along * Tile::along * FRAGMENT;
    uint32_t layer = threadIdx.x / WARP / (Tile::warps_along * Tile::warps_down);

    template <class Left, class Right>
    DEVICE void add(const Left &left, const Right &right, uint32_t term, bool sum_rows, bf16)
    {
        constexpr uint32_t ones = 0x3f803f80;
        uint4 lefts[Tile::down];
        UNROLLED
        for (uint32_t i = 0; i < Tile::down; i++)
            lefts[i] = left.fragment(top + i * FRAGMENT, term);
        UNROLLED
        for (uint32_t j = 0; j < Tile::along; j++) {
            uint4 rights = right.fragment(first_column + j * FRAGMENT, term);
            UNROLLED
            for (uint32_t i = 0; i < Tile::down; i++) {
                multiply_add(of[i][2 * j], lefts[i], rights.x, rights.z);
                multiply_add(of[i][2 * j + 1], lefts[i], rights.y, rights.w);
            }
        }
        UNROLLED
        for (uint32_t i = 0; i < Tile::down; i++)
            if (sum_rows && i % Tile::warps_along == along)
                multiply_add(of_rows[i / Tile::warps_along], lefts[i], ones, ones);
    }

    /* The same in exact fp32, which tensor cores do not have. */
    template <class Left, class Right>
    DEVICE void add(const Left &left, const Right &right, uint32_t first_term, bool sum_rows, float)
    {
        uint32_t row = top + threadIdx.x % WARP / 4, column = first_column + threadIdx.x % 4 * 2;
        auto add_outer = [](float4 &sums, float upper, float lower, float first, float second) {
            sums = {sums.x + upper * first, sums.y + upper * second, sums.z + lower * first,
                    sums.w + lower * second};
        };
#pragma unroll 4
        for (uint32_t term = first_term; term < first_term + FRAGMENT; term++) {
            UNROLLED
            for (uint32_t i = 0; i < Tile::down; i++) {
                float upper = left.at(row + i * FRAGMENT, term),
                      lower = left.at(row + i * FRAGMENT + 8, term);
                UNROLLED
                for (uint32_t j = 0; j < 2 * Tile::along; j++)
                    add_outer(of[i][j], upper, lower, right.at(column + 8 * j, term),
                              right.at(column + 8 * j + 1, term));
                if (sum_rows && i % Tile::warps_along == along)
                    add_outer(of_rows[i / Tile::warps_along], upper, lower, 1, 1);
            }
        }
    }

    DEVICE void store(float (*layers)[Tile::rows][Tile::pitch], bool sum_rows) const
    {
        auto put = [&](float4 sums, uint32_t row, uint32_t column) {
            float *to = &layers[layer][row + threadIdx.x % WARP / 4][column + threadIdx.x % 4 * 2];
            *reinterpret_cast<float2 *>(to) = {sums.x, sums.y};
            *reinterpret_cast<float2 *>(to + 8 * Tile::pitch) = {sums.z, sums.w};
        };
        UNROLLED
        for (uint32_t i = 0; i < Tile::down; i++) {
            UNROLLED
            for (uint32_t j = 0; j < 2 * Tile::along; j++)
                put(of[i][j], top + i * FRAGMENT, first_column + 8 * j);
            if (sum_rows && i % Tile::warps_along == along)
                put(of_rows[i / Tile::warps_along], top + i * FRAGMENT, Tile::columns);
        }
    }
};

/* A long sum with a small result is cut into splits, whose partial results a second kernel adds. */
struct Problem {
    uint32_t rows, columns, depth;
    uint32_t splits, split_depth;
    float *partials; /* [split][row][column], with an octet more for the row's sum if it is taken */
    const step *now;
    order when;
};

template <class Epilogue> constexpr __host__ __device__ uint32_t partial_pitch(uint32_t columns)
{
    return columns + (Epilogue::takes_row_sums ? OCTET : 0);
}

template <class Tile, class Left, class Right> struct Slices {
    Slice<Left, Tile::rows, Tile::terms> left;
    Slice<Right, Tile::columns, Tile::terms> right;
};

/* The way out of a tile: which octets a thread takes, and what it does with them. */
template <class Tile, class Epilogue> struct Drain {
    static constexpr uint32_t per_row = Tile::columns / OCTET, fold = Epilogue::fold;
    static constexpr uint32_t turns = parts_of(Tile::rows / fold * per_row, Tile::threads);
    static constexpr uint32_t at_once = turns < 2 ? turns : 2;
    using Layers = float (*)[Tile::rows][Tile::pitch];

    const Epilogue &epilogue;
    const Problem &problem;
    uint32_t top, first_column;
    typename Epilogue::Fetched fetched[at_once];

    DEVICE uint32_t row(uint32_t turn) const
    {
        return (turn * Tile::threads + threadIdx.x) / per_row * fold;
    }
    DEVICE uint32_t column() const
    {
        return threadIdx.x % per_row * OCTET;
    }
    DEVICE bool has(uint32_t turn) const
    {
        return row(turn) < Tile::rows && top + row(turn) < problem.rows &&
               first_column + column() < problem.columns;
    }
    static DEVICE Octet total(Layers layers, uint32_t row, uint32_t column)
    {
        Octet octet = reinterpret_cast<const Packed<float> &>(layers[0][row][column]).unpacked();
        UNROLLED
        for (uint32_t layer = 1; layer < Tile::warps_deep; layer++)
            octet += reinterpret_cast<const Packed<float> &>(layers[layer][row][column]).unpacked();
        return octet;
    }

    DEVICE void fetch(uint32_t first_turn)
    {
        UNROLLED
        for (uint32_t i = 0; i < at_once; i++)
            if (has(first_turn + i))
                fetched[i] =
                    epilogue.fetch((top + row(first_turn + i)) / fold, first_column + column());
    }
    DEVICE void apply(const step &step, Layers layers, uint32_t first_turn) const
    {
        UNROLLED
        for (uint32_t i = 0; i < at_once; i++) {
            if (!has(first_turn + i))
                break;
            uint32_t mine = row(first_turn + i), result_row = (top + mine) / fold;
            Octet octet = total(layers, mine, column());
            if constexpr (fold > 1) {
                Packed<uint8_t> choices = {};
                UNROLLED
                for (uint32_t place = 1; place < fold; place++)
                    compete(octet, choices, total(layers, mine + place, column()), place);
                epilogue.note_choices(result_row, first_column + column(), choices);
            }
            epilogue.apply(step, result_row, first_column + column(), octet, fetched[i]);
        }
    }
    /* Waits for every warp's sums, but not before the first loads are on their way. */
    DEVICE void run(const step &step, Layers layers, bool fetched_early)
    {
        if (!fetched_early)
            fetch(0);
        __syncthreads();
#pragma unroll 1
        for (uint32_t turn = 0; turn < turns; turn += at_once) {
            if (turn > 0)
                fetch(turn);
            apply(step, layers, turn);
        }
    }
    DEVICE void store_partials(Layers layers, bool sum_rows) const
    {
        uint32_t pitch = partial_pitch<Epilogue>(problem.columns);
        float *mine = problem.partials + (blockIdx.y * problem.rows + top) * pitch;
        for (uint32_t turn = 0; turn < turns && has(turn); turn++)
            store_octet(mine + row(turn) * pitch + first_column + column(),
                        total(layers, row(turn), column()));
        if (sum_rows && threadIdx.x < Tile::rows && top + threadIdx.x < problem.rows)
            store_octet(mine + threadIdx.x * pitch + problem.columns,
                        total(layers, threadIdx.x, Tile::columns));
    }
};

template <class Tile, class Left, class Right, class Epilogue>
__global__ __launch_bounds__(Tile::threads, 512 / Tile::threads) void multiply_tile(
    const __grid_constant__ Left left, const __grid_constant__ Right right,
    const __grid_constant__ Epilogue epilogue, const __grid_constant__ Problem problem)
{
    extern __shared__ uint4 shared[];
    auto ring = reinterpret_cast<Slices<Tile, Left, Right> *>(shared);
    auto layers = reinterpret_cast<float(*)[Tile::rows][Tile::pitch]>(shared);

    const step now = *problem.now;
    uint32_t tiles_along = parts_of(problem.columns, Tile::columns);
    uint32_t top = blockIdx.x / tiles_along * Tile::rows;
    uint32_t first_column = blockIdx.x % tiles_along * Tile::columns;
    uint32_t first_term = blockIdx.y * problem.split_depth;
    uint32_t depth = min(problem.split_depth, problem.depth - first_term);
    uint32_t slices = parts_of(depth, Tile::terms);
    bool whole = problem.splits == 1, sum_rows = Epilogue::takes_row_sums && first_column == 0;

    auto copy_left = [&](uint32_t slice) {
        ring[slice % Tile::slices]
            .left.template start_copy<Tile::threads, decltype(left.matrix)::repeats>(
                left, top, first_term + slice * Tile::terms);
    };
    auto copy_right = [&](uint32_t slice) {
        ring[slice % Tile::slices].right.template start_copy<Tile::threads, false>(
            right, first_column, first_term + slice * Tile::terms);
    };

    /* Fill all of the ring but one slot: the weights first, if they can be had before the wait. */
    bool weights_first = problem.when == ORDER_WEIGHTS_FIRST;
#pragma unroll 1
    for (uint32_t slice = 0; weights_first && slice < min(slices, Tile::slices - 1); slice++)
        copy_right(slice);
    enter(problem.when);
#pragma unroll 1
    for (uint32_t slice = 0; slice < Tile::slices - 1; slice++) {
        if (slice < slices)
            copy_left(slice);
        if (slice < slices && !weights_first)
            copy_right(slice);
        asm volatile("cp.async.commit_group;");
    }

    /* Where registers allow, the epilogue's own loads fly while the product is made. */
    Drain<Tile, Epilogue> drain = {epilogue, problem, top, first_column, {}};
    constexpr bool fetch_early = Drain<Tile, Epilogue>::turns <= 2;
    if (fetch_early && whole)
        drain.fetch(0);

    Sums<Tile> sums;
#pragma unroll 1
    for (uint32_t slice = 0; slice < slices; slice++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(Tile::slices - 2) : "memory");
        __syncthreads();
        if (uint32_t next = slice + Tile::slices - 1; next < slices) {
            copy_left(next);
            copy_right(next);
        }
        asm volatile("cp.async.commit_group;");
        const auto &now_in = ring[slice % Tile::slices];
        UNROLLED
        for (uint32_t term = 0; term < Tile::terms; term += Tile::warps_deep * FRAGMENT)
            sums.add(now_in.left, now_in.right, term + sums.layer * FRAGMENT, sum_rows,
                     typename Left::Value());
    }
    __syncthreads();
    sums.store(layers, sum_rows);

    if (!whole) {
        __syncthreads();
        drain.store_partials(layers, sum_rows);
    } else if constexpr (Epilogue::takes_row_sums) {
        bool has_sum = sum_rows && threadIdx.x < Tile::rows && top + threadIdx.x < problem.rows;
        auto state = has_sum ? epilogue.fetch_for_sum(top + threadIdx.x)
                             : typename Epilogue::FetchedForSum{};
        drain.run(now, layers, fetch_early);
        if (has_sum)
            epilogue.apply_sum(now, top + threadIdx.x,
                               drain.total(layers, threadIdx.x, Tile::columns)[0], state);
    } else {
        drain.run(now, layers, fetch_early);
    }
    leave(problem.when);
}

#endif
