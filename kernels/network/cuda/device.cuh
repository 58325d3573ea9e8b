/*
 * What every kernel of a network uses: its order among the others, and vectors of eight values.
 */
#ifndef NETWORK_CUDA_DEVICE_CUH
#define NETWORK_CUDA_DEVICE_CUH

#include <cuda_bf16.h>

#include "kernels/common/warp.cuh"
#include "kernels/network/cuda/kernels.h"

#ifdef __CUDA_ARCH__
constexpr int ARCHITECTURE = __CUDA_ARCH__;
#else
constexpr int ARCHITECTURE = 0;
#endif

/* What a block may have on the smallest GPUs: sm_86, sm_89 and sm_120. */
constexpr size_t MOST_SHARED_BYTES = 101376;

using bf16 = __nv_bfloat16;

/* Calls `work` with a value of the queue's type, from which a generic lambda takes the type. */
template <class Work> auto with_type(const queue &queue, Work work)
{
    return queue.bf16 ? work(bf16()) : work(float());
}

/* Each `cluster` blocks along the grid can reach one another's shared memory. */
template <class... Parameters, class... Arguments>
void launch_clusters(const queue &queue, order order, void (*kernel)(Parameters...), dim3 blocks,
                     uint32_t cluster, dim3 threads, size_t shared_bytes, Arguments... arguments)
{
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = {blocks, threads, shared_bytes, queue.stream, attributes, 0};
    if (queue.hopper && order != ORDER_STRICT) {
        attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (cluster > 1) {
        attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
        attributes[config.numAttrs++].val.clusterDim = {cluster, 1, 1};
        cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    }
    if (shared_bytes)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
    /* See spread.cuh. The split between shared memory and L1 changes only on an idle
     * multiprocessor. */
    if (queue.spreads)
        cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                             cudaSharedmemCarveoutMaxShared);
    cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <class... Parameters, class... Arguments>
void launch(const queue &queue, order order, void (*kernel)(Parameters...), dim3 blocks,
            dim3 threads, size_t shared_bytes, Arguments... arguments)
{
    launch_clusters(queue, order, kernel, blocks, 1, threads, shared_bytes, arguments...);
}

DEVICE void await_earlier_kernels()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/*
 * The next kernel is let in only after the wait. So when a kernel starts, all have ended that came
 * before the last one to wait, which is what reading early and running beside both rely on.
 */
DEVICE void enter(order order = ORDER_AFTER)
{
    if (order != ORDER_BESIDE)
        await_earlier_kernels();
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* One thread that stays behind is enough to keep the kernel from ending out of turn. */
DEVICE void leave(order order)
{
    if (order == ORDER_BESIDE && blockIdx.x + blockIdx.y + threadIdx.x == 0)
        await_earlier_kernels();
}

struct Vec8 {
    float value[VEC8];

    DEVICE float &operator[](int i)
    {
        return value[i];
    }
    DEVICE float operator[](int i) const
    {
        return value[i];
    }
    static DEVICE Vec8 all(float value)
    {
        return {value, value, value, value, value, value, value, value};
    }
    DEVICE Vec8 operator*(float factor) const
    {
        Vec8 product;
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            product[i] = value[i] * factor;
        return product;
    }
    DEVICE bool any() const
    {
        bool found = false;
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            found |= value[i] != 0;
        return found;
    }
    DEVICE void operator+=(const Vec8 &other)
    {
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            value[i] += other[i];
    }
    DEVICE void add_product(const Vec8 &one, const Vec8 &other)
    {
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            value[i] += one[i] * other[i];
    }
};

/* Eight values as they lie in memory. Fetching one does not wait; only using it does. */
template <class T> struct alignas(sizeof(T) == 1 ? 8 : 16) Packed {
    T value[VEC8];

    DEVICE Vec8 unpacked() const
    {
        Vec8 vec;
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            vec[i] = value[i];
        return vec;
    }
};

/* In words, or the compiler gives each value a register of its own as soon as it arrives. */
template <> struct alignas(16) Packed<bf16> {
    uint32_t pairs[VEC8 / 2];

    DEVICE Vec8 unpacked() const
    {
        Vec8 vec;
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            vec[i] = __uint_as_float(i % 2 ? pairs[i / 2] & 0xffff0000 : pairs[i / 2] << 16);
        return vec;
    }
};

/* The pixels that pooling took, likewise. */
template <> struct alignas(8) Packed<uint8_t> {
    uint32_t words[2];

    DEVICE uint32_t operator[](int i) const
    {
        return words[i / 4] >> i % 4 * 8 & 0xff;
    }
    DEVICE void set_if(bool wanted, int i, uint32_t byte)
    {
        if (wanted)
            words[i / 4] = __byte_perm(words[i / 4], byte, 0x3210 + ((4 - i % 4) << i % 4 * 4));
    }
};

/* From L2: a kernel that runs beside another cannot count on its L1 having been emptied. */
template <class T> DEVICE Packed<T> fetch_vec8(const T *from)
{
    using Word = std::conditional_t<sizeof(T) == 1, uint2, uint4>;
    Packed<T> packed;
    UNROLLED
    for (size_t i = 0; i < sizeof packed / sizeof(Word); i++)
        reinterpret_cast<Word *>(&packed)[i] = __ldcg(reinterpret_cast<const Word *>(from) + i);
    return packed;
}

DEVICE void prefetch_line(const void *from)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
}

template <class T> DEVICE Vec8 load_vec8(const T *from)
{
    return fetch_vec8(from).unpacked();
}

template <class T> DEVICE void store_vec8(T *to, const Packed<T> &packed)
{
    *reinterpret_cast<Packed<T> *>(to) = packed;
}

DEVICE void store_vec8(float *to, const Vec8 &vec)
{
    reinterpret_cast<float4 *>(to)[0] = {vec[0], vec[1], vec[2], vec[3]};
    reinterpret_cast<float4 *>(to)[1] = {vec[4], vec[5], vec[6], vec[7]};
}

DEVICE uint32_t bf16_pair(float first, float second)
{
    __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
    return reinterpret_cast<uint32_t &>(pair);
}

DEVICE void store_vec8(bf16 *to, const Vec8 &vec)
{
    *reinterpret_cast<uint4 *>(to) = {bf16_pair(vec[0], vec[1]), bf16_pair(vec[2], vec[3]),
                                      bf16_pair(vec[4], vec[5]), bf16_pair(vec[6], vec[7])};
}

/*
 * Floats that only we read. A thread's widest access is half a vec8, so in a plain array each
 * of a warp's two accesses would use half of every sector. See split_planes_index().
 */
struct SplitPlanes {
    float *values;
    uint32_t count;

    DEVICE float4 *half(uint32_t place, uint32_t which) const
    {
        return reinterpret_cast<float4 *>(values + (place + which * count) / 2);
    }
    DEVICE Vec8 load(uint32_t place) const
    {
        float4 a = __ldcg(half(place, 0)), b = __ldcg(half(place, 1));
        return {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
    }
    DEVICE void store(uint32_t place, const Vec8 &vec) const
    {
        *half(place, 0) = {vec[0], vec[1], vec[2], vec[3]};
        *half(place, 1) = {vec[4], vec[5], vec[6], vec[7]};
    }
    DEVICE float *one(uint32_t place) const
    {
        return values + split_planes_index(place, count);
    }
};

#endif
