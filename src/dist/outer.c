#include "dist/outer.h"

#include "kernels/common/simd.h"

/* Of a shorter row, the mean is too much of what there is to learn. */
enum { SHORTEST_CENTRED = 64 };

VECTORISED static float mean_of(const float *values, size_t count)
{
    float lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += values[i + lane];
    for (; i < count; i++)
        sum += values[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum / (float)count;
}

VECTORISED static void step_run(float *restrict weights, float *restrict velocity,
                                float *restrict sum, size_t count, float centre, float scale,
                                float momentum)
{
    for (size_t i = 0; i < count; i++) {
        velocity[i] = momentum * velocity[i] + (sum[i] - centre) * scale;
        weights[i] += sum[i] * scale + momentum * velocity[i];
        sum[i] = 0;
    }
}

static void step_parameter(const struct outer_step *step, size_t member,
                           const struct parameter *parameter, size_t part, size_t parts)
{
    const struct model *model = step->model;
    size_t width = parameter->count / parameter->shape.axis[0];
    bool centred = parameter->role == PARAMETER_MATRIX && width >= SHORTEST_CENTRED;
    struct range mine = share_of(parameter->count, centred ? width : LANES, part, parts);
    size_t run = centred ? width : mine.count, first = parameter->offset + mine.first;
    float *weights = model_member(model, member).weights;
    float *velocity = step->velocity + member * model->trained_count;
    float *sum = step->sum + (weights - model->weights);
    for (size_t at = first; at < first + mine.count; at += run)
        step_run(weights + at, velocity + at, sum + at, run, centred ? mean_of(sum + at, run) : 0,
                 step->scale, step->momentum);
}

struct stepping {
    const struct outer_step *step;
    size_t parts;
};

static void step_part(void *context, size_t part)
{
    const struct stepping *stepping = context;
    const struct model *model = stepping->step->model;
    unsigned mode = subnormals_flush();
    for (size_t member = 0; member < model->members; member++)
        for (size_t i = 0; i < model->parameter_count; i++)
            if (model->parameters[i].offset < model->trained_count)
                step_parameter(stepping->step, member, &model->parameters[i], part,
                               stepping->parts);
    subnormals_restore(mode);
}

void outer_step(struct pool *pool, const struct outer_step *step)
{
    pool_run(pool, step_part, &(struct stepping){step, pool_size(pool)});
}
