/*
 * Starting the first GPU, for each tool that has CUDA kernels.
 */
#ifndef COMMON_GPU_H
#define COMMON_GPU_H

#include <cuda_runtime_api.h>

/* NULL if the kernels can run there, or else why not, in a string that is never freed. */
static inline const char *gpu_init(void)
{
    int generation = 0;
    cudaError_t status = cudaSetDevice(0);
    if (status == cudaErrorInsufficientDriver)
        return "the NVIDIA driver is missing or too old";
    if (status != cudaSuccess)
        return cudaGetErrorString(status);
    cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, 0);
    return generation < 8 ? "compute capability 8.0 is needed" : NULL;
}

#endif
