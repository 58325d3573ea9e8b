/*
 * What Hopper adds to a product of plain matrices: a copy engine that fetches a whole slice at one
 * thread's word, and tensor cores that four warps drive together, straight from shared memory.
 */
#ifndef NETWORK_CUDA_HOPPER_CUH
#define NETWORK_CUDA_HOPPER_CUH

#include <dlfcn.h>

#include "kernels/network/cuda/mma.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_WGMMA = true; /* sm_90a alone; later GPUs keep TMA, but not wgmma */
#else
constexpr bool HAS_WGMMA = false;
#endif

constexpr size_t HOPPER_SHARED_BYTES = 227 << 10, RING_ALIGNMENT = 1024;

/* The runtime has loaded the driver. Linking it would stop a machine with no GPU saying so. */
#define FROM_DRIVER(name) \
    reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

/* Tells TMA of an array, from its innermost axis out, and of the box that one request brings. */
inline void encode_tiled(CUtensorMap &map, const void *values, uint32_t rank,
                         const cuuint64_t *extents, const cuuint64_t *strides,
                         const cuuint32_t *box, CUtensorMapSwizzle swizzle)
{
    static const auto encode = FROM_DRIVER(cuTensorMapEncodeTiled);
    cuuint32_t steps[] = {1, 1, 1};
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, rank, const_cast<void *>(values), extents,
           strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
           CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/* For a matrix, which is cut into the panels of a slice. */
template <class Slice> void encode_tensor_map(Plain<bf16> &matrix)
{
    cuuint64_t extents[] = {matrix.columns, matrix.rows}, row_bytes = matrix.columns * sizeof(bf16);
    cuuint32_t panel[] = {Slice::width, Slice::rows};
    encode_tiled(matrix.map, matrix.values, 2, extents, &row_bytes, panel,
                 Slice::pieces == 8   ? CU_TENSOR_MAP_SWIZZLE_128B
                 : Slice::pieces == 4 ? CU_TENSOR_MAP_SWIZZLE_64B
                                      : CU_TENSOR_MAP_SWIZZLE_32B);
}

/* TMA and the tensor cores see a thread's writes to shared memory only after this. */
DEVICE void fence_async_proxy()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* Counts threads and bytes in. Each filling is a phase, and phases alternate. */
struct Mbarrier {
    uint64_t state;

    DEVICE void reset(uint32_t arrivals = 1)
    {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)),
                     "r"(arrivals)
                     : "memory");
    }
    DEVICE void arrive_as_warp()
    {
        __syncwarp();
        if (threadIdx.x % WARP == 0)
            asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this))
                         : "memory");
    }
    /* Twice: now, for what this thread has stored, and again when its cp.asyncs are done. */
    DEVICE void arrive_after_copies()
    {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];"
                     "mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this))
                     : "memory");
    }
    DEVICE void expect(uint32_t bytes)
    {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
            "r"(bytes)
            : "memory");
    }
    DEVICE void await(uint32_t phase)
    {
        for (uint32_t done = 0; !done;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
                         "selp.b32 %0, 1, 0, p; }"
                         : "=r"(done)
                         : "r"(shared_address(this)), "r"(phase)
                         : "memory");
    }
};

/* As __syncthreads(), for the threads of one role. */
template <uint32_t BARRIER, uint32_t THREADS> DEVICE void await_threads()
{
    asm volatile("bar.sync %0, %1;" ::"n"(BARRIER), "n"(THREADS) : "memory");
}

DEVICE void prefetch_map(const CUtensorMap &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

/* For sm_120, ptxas turns a copy to the cluster's memory into a call to the driver. */
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define TMA_DESTINATION "shared::cta"
#else
#define TMA_DESTINATION "shared::cluster"
#endif

/* What lies outside the matrix arrives as zeros. */
template <class Slice>
DEVICE void request(Slice &slice, const CUtensorMap &map, uint32_t first_line, uint32_t first_term,
                    Mbarrier &barrier)
{
    uint32_t row = Slice::k_major ? first_line : first_term,
             column = Slice::k_major ? first_term : first_line;
    UNROLLED
    for (uint32_t panel = 0; panel < Slice::columns / Slice::width; panel++)
        asm volatile(
            "cp.async.bulk.tensor.2d." TMA_DESTINATION ".global.mbarrier::complete_tx::bytes "
            "[%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(slice.panels[panel])),
            "l"(&map), "r"(column + panel * Slice::width), "r"(row), "r"(shared_address(&barrier))
            : "memory");
}

constexpr uint32_t GROUP = 4 * WARP, GROUP_ROWS = 4 * FRAGMENT;

/* For a value that is the same in every lane, so that the compiler knows it. */
DEVICE uint32_t uniform(uint32_t value)
{
    return __shfl_sync(ALL_LANES, value, 0);
}

/* A warpgroup gives registers back to its block, or waits until it can have more. */
template <uint32_t EACH> DEVICE void shrink_registers()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(EACH));
}

template <uint32_t EACH> DEVICE void grow_registers()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(EACH));
}

DEVICE void wgmma_fence()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void wgmma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING> DEVICE void wgmma_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

/* The compiler must not move a use of a sum past a fence or a wait, of which it knows nothing. */
DEVICE float4 settled(float4 &sums)
{
    asm volatile("" : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w));
    return sums;
}

/* Two neighbouring vec8s of a warp's sums, as bf16. Each lane points as for load_fragment(). */
DEVICE void store_fragment(void *piece, float4 left, float4 right)
{
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     shared_address(piece)),
                 "r"(bf16_pair(left.x, left.y)), "r"(bf16_pair(left.z, left.w)),
                 "r"(bf16_pair(right.x, right.y)), "r"(bf16_pair(right.z, right.w))
                 : "memory");
}

/*
 * A wgmma matrix descriptor: the address, the bytes to the next panel and to the next eight rows.
 */
DEVICE uint64_t descriptor(const void *first, uint64_t panel_bytes, uint64_t band_bytes,
                           uint64_t swizzle)
{
    return (shared_address(first) & 0x3ffff) >> 4 | panel_bytes >> 4 << 16 | band_bytes >> 4 << 32 |
           swizzle << 62;
}

/* A line of the banks, whose vec8s trade places as a slice's do. TMA pads it with zeros. */
constexpr uint32_t PANEL = PANEL_BYTES / sizeof(bf16), LINE_VEC8S = PANEL / VEC8;
using Line = bf16[PANEL];

DEVICE bf16 *vec8_of(Line *lines, uint32_t line, uint32_t vec)
{
    return &lines[line][(vec ^ line % LINE_VEC8S) * VEC8];
}

/* Sixteen terms that lie along lines, from this one on. */
DEVICE uint64_t k_major_descriptor(const Line *lines, uint32_t term)
{
    return descriptor(&lines[0][term], 0, 8 * sizeof(Line), 1);
}

/* Sixteen terms that lie across them, in square panels. */
DEVICE uint64_t mn_major_descriptor(const Line *lines, uint32_t term)
{
    return descriptor(lines[term], PANEL * sizeof(Line), 8 * sizeof(Line), 1);
}

template <class Slice>
DEVICE uint64_t descriptor_of(const Slice &slice, uint32_t line, uint32_t term)
{
    uint32_t row = Slice::k_major ? line : term, column = Slice::k_major ? term : line;
    return descriptor(&slice.panels[column / Slice::width][row][column % Slice::width],
                      sizeof slice.panels[0], 8 * sizeof slice.panels[0][0],
                      Slice::pieces == 8   ? 1
                      : Slice::pieces == 4 ? 2
                                           : 3);
}

/* sums += left x right, for 64 rows by 16 terms. The sums lie in registers as mma's do. */
template <bool LEFT_K_MAJOR, bool RIGHT_K_MAJOR, size_t VEC8S>
DEVICE void start_multiply_add(float4 (&sums)[VEC8S], uint64_t left, uint64_t right)
{
    /* clang-format off */
#define SUMS_1(i) "+f"(sums[i].x), "+f"(sums[i].y), "+f"(sums[i].z), "+f"(sums[i].w)
#define SUMS_4(i) SUMS_1(i), SUMS_1(i + 1), SUMS_1(i + 2), SUMS_1(i + 3)
#define FIRST_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define FIRST_32 FIRST_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define FIRST_64 FIRST_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
                          ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define FIRST_96 FIRST_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
                          ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define WGMMA(columns, results, a, b, turn_a, turn_b, ...)                                     \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.bf16.bf16 {" results    \
                 "}, %" #a ", %" #b ", 1, 1, 1, %" #turn_a ", %" #turn_b ";"                   \
                 : __VA_ARGS__ : "l"(left), "l"(right), "n"(int(!LEFT_K_MAJOR)), "n"(int(!RIGHT_K_MAJOR)))
    if constexpr (VEC8S == 1)
        WGMMA(8, "%0, %1, %2, %3", 4, 5, 6, 7, SUMS_1(0));
    else if constexpr (VEC8S == 4)
        WGMMA(32, FIRST_16, 16, 17, 18, 19, SUMS_4(0));
    else if constexpr (VEC8S == 8)
        WGMMA(64, FIRST_32, 32, 33, 34, 35, SUMS_4(0), SUMS_4(4));
    else if constexpr (VEC8S == 16)
        WGMMA(128, FIRST_64, 64, 65, 66, 67, SUMS_4(0), SUMS_4(4), SUMS_4(8), SUMS_4(12));
    else
        WGMMA(192, FIRST_96, 96, 97, 98, 99, SUMS_4(0), SUMS_4(4), SUMS_4(8), SUMS_4(12), SUMS_4(16), SUMS_4(20));
    /* clang-format on */
}

/* The same with the left operand in registers, each warp's rows as load_fragment() gives them. */
template <bool RIGHT_K_MAJOR, size_t VEC8S>
DEVICE void start_multiply_add(float4 (&sums)[VEC8S], uint4 left, uint64_t right)
{
    /* clang-format off */
#define WGMMA_FROM_REGISTERS(columns, results, a, b, turn_b, ...)                              \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.bf16.bf16 {" results    \
                 "}, {" a "}, %" #b ", 1, 1, 1, %" #turn_b ";"                                 \
                 : __VA_ARGS__ : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "l"(right), "n"(int(!RIGHT_K_MAJOR)))
    if constexpr (VEC8S == 4)
        WGMMA_FROM_REGISTERS(32, FIRST_16, "%16, %17, %18, %19", 20, 21, SUMS_4(0));
    else
        WGMMA_FROM_REGISTERS(64, FIRST_32, "%32, %33, %34, %35", 36, 37, SUMS_4(0), SUMS_4(4));
    /* clang-format on */
}

template <class Tile>
constexpr bool suits_wgmma = Tile::rows / GROUP_ROWS *Tile::warps_deep *GROUP == Tile::threads;

/* As WarpMma, for a group of four warps that has 64 whole rows of the tile. */
template <class Tile, bool SUM_ROWS> struct WarpgroupMma {
    static constexpr uint32_t lag = 1;

    const uint32_t *ones; /* two of wgmma's 128-byte core matrices, in shared memory */
    float4 of[Tile::columns / VEC8] = {}, of_rows[1] = {};
    uint32_t group = uniform(threadIdx.x / GROUP);
    uint32_t top = group / Tile::warps_deep * GROUP_ROWS, layer = group % Tile::warps_deep;

    template <class Slot> DEVICE void add(const Slot &slot)
    {
        constexpr bool left_k_major = decltype(slot.left)::k_major,
                       right_k_major = decltype(slot.right)::k_major;
        wgmma_fence();
        UNROLLED
        for (uint32_t first = 0; first < Tile::terms; first += Tile::warps_deep * FRAGMENT) {
            uint32_t term = first + layer * FRAGMENT;
            uint64_t left = descriptor_of(slot.left, top, term);
            start_multiply_add<left_k_major, right_k_major>(of, left,
                                                            descriptor_of(slot.right, 0, term));
            if (SUM_ROWS)
                start_multiply_add<left_k_major, true>(of_rows, left,
                                                       descriptor(ones, 128, 128, 0));
        }
        wgmma_commit();
        wgmma_wait<1>();
    }

    DEVICE void store(typename Tile::Layers layers)
    {
        uint32_t row = top + threadIdx.x % GROUP / WARP * FRAGMENT;
        wgmma_wait<0>();
        __syncthreads();
        UNROLLED
        for (uint32_t j = 0; j < Tile::columns / VEC8; j++)
            store_sums(layers[layer], row, 8 * j, settled(of[j]));
        if (SUM_ROWS)
            store_sums(layers[layer], row, Tile::columns, settled(of_rows[0]));
    }
};

#endif
