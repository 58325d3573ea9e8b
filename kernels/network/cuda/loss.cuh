/*
 * One row's loss and its gradient, by one warp. Such work is a chain of dependent instructions,
 * which no other warp is there to hide, so each lane takes as few values as it can.
 */
#ifndef NETWORK_CUDA_LOSS_CUH
#define NETWORK_CUDA_LOSS_CUH

#include "kernels/network/cuda/device.cuh"

/* Its own inverse. Floats compare as these integers do, and a warp reduces integers at once. */
DEVICE int32_t ordered(int32_t bits)
{
    return bits ^ (bits >> 31 & INT32_MAX);
}

/* A row of outputs, of which each() calls its function with a lane's columns and their values. */
struct RowInMemory {
    const float *outputs;
    uint32_t count;

    template <class Function> DEVICE void each(Function function) const
    {
#pragma unroll 4
        for (uint32_t column = threadIdx.x % WARP; column < count; column += WARP)
            function(column, outputs[column]);
    }
};

/* The same without a branch. Columns past the last hold minus infinity, which no softmax sees. */
template <uint32_t MOST> struct RowInRegisters {
    float values[MOST / WARP];

    DEVICE RowInRegisters(const float *outputs, uint32_t count)
    {
        uint32_t lane = threadIdx.x % WARP;
        const float *mine = outputs + lane;
        UNROLLED
        for (uint32_t i = 0; i < MOST / WARP; i++)
            values[i] = i * WARP + lane < count ? __ldcg(mine + i * WARP) : -INFINITY;
    }
    template <class Function> DEVICE void each(Function function) const
    {
        UNROLLED
        for (uint32_t i = 0; i < MOST / WARP; i++)
            function(i * WARP + threadIdx.x % WARP, values[i]);
    }
};

struct RowLoss {
    const objective &goal;
    const target &truth;
    float factor; /* of the gradient */
    float most = -INFINITY, log_sum = 0, share = 0;
    float loss = 0; /* this lane's part */
    int32_t best = INT32_MAX;

    template <class Row>
    DEVICE RowLoss(const objective &objective, const target &target, const step &step,
                   const Row &row)
        : goal(objective), truth(target), factor(quotient(target.weight, step.count))
    {
        row.each([&](int32_t column, float output) {
            best = output > most ? column : best;
            most = output > most ? output : most;
        });
        float mine = most;
        most = __int_as_float(ordered(__reduce_max_sync(ALL_LANES, ordered(__float_as_int(mine)))));
        best = __reduce_min_sync(ALL_LANES, mine == most ? best : INT32_MAX);
        if (!goal.softmax)
            return;
        row.each([&](int32_t, float output) { share += __expf(output - most); });
        share = sum_of_lanes(share);
        log_sum = __logf(share);
        share = quotient(1, share);
    }

    /* Each column is to be asked for once, by any lane. */
    DEVICE float gradient(int32_t column, float output)
    {
        float target = target_at(truth, column), error = output - target;
        float mean = quotient(1, goal.outputs);
        loss += goal.softmax ? target * (log_sum + (most - output)) : error * error * mean;
        return factor * (goal.softmax ? __expf(output - most) * share - target : 2 * error * mean);
    }

    DEVICE score total() const
    {
        float sum = sum_of_lanes(loss);
        return {truth.values || truth.label >= 0 ? truth.weight * sum : 0,
                float(best == truth.label)};
    }
};

#endif
