#include "dist/outer.h"

#include "dist/subspace.h"
#include "kernels/common/simd.h"

/* Of a shorter row, the mean is too much of what there is to learn. */
enum { SHORTEST_CENTRED = 64 };
/* Beside the mean, a matrix has one steep direction for so many of its rows and columns. */
enum { SIDE_A_DIRECTION = 8, MOST_DIRECTIONS = 16 };

/* One member's share of a parameter. */
struct piece {
    float *weights, *velocity, *sum;
    size_t rows, width;
    struct subspace steep; /* with no basis, where it has none */
};

static struct piece piece_of(const struct outer_step *step, size_t number)
{
    const struct model *model = step->model;
    const struct parameter *parameter = &model->parameters[number % model->parameter_count];
    if (parameter->offset >= model->trained_count)
        return (struct piece){0};
    size_t member = number / model->parameter_count, rows = parameter->shape.axis[0];
    size_t place = member * (model->weight_count / model->members) + parameter->offset;
    struct piece piece = {model->weights + place,
                          step->velocity + member * model->trained_count + parameter->offset,
                          step->sum + place, rows, .width = parameter->count / rows};
    size_t rank = smaller(smaller(rows, piece.width) / SIDE_A_DIRECTION, MOST_DIRECTIONS);
    if (parameter->role == PARAMETER_MATRIX && piece.width >= SHORTEST_CENTRED)
        piece.steep =
            (struct subspace){step->scratch + place, step->deflates ? rank : 0, piece.width};
    return piece;
}

VECTORISED static void step_run(const struct outer_step *step, struct piece piece, size_t first,
                                size_t count)
{
    float *restrict weights = piece.weights + first, *restrict sum = piece.sum + first;
    float *velocity = piece.velocity + first, momentum = step->momentum, scale = step->scale;
    /* The more that is spared the momentum, the more of it the rest can take: up to twice. */
    float gain = momentum * (1 + (float)piece.steep.rank / MOST_DIRECTIONS);
    for (size_t i = 0; i < count; i++)
        velocity[i] = momentum * velocity[i] + sum[i] * scale;
    if (piece.steep.basis)
        subspace_add_projection(piece.steep, sum, -scale, velocity);
    for (size_t i = 0; i < count; i++) {
        weights[i] += sum[i] * scale + gain * velocity[i];
        sum[i] = 0;
    }
}

struct stepping {
    const struct outer_step *step;
    struct pool *pool;
};

/* Threads take turns at the matrices to find their directions, and then share each one's rows. */
static void step_part(void *context, size_t part)
{
    const struct stepping *stepping = context;
    const struct outer_step *step = stepping->step;
    size_t parts = pool_size(stepping->pool);
    size_t pieces = step->model->members * step->model->parameter_count;
    unsigned mode = subnormals_flush();
    for (size_t number = 0, turn = 0; number < pieces; number++) {
        struct piece piece = piece_of(step, number);
        if (piece.steep.basis && turn++ % parts == part)
            subspace_find(piece.steep, piece.sum, piece.rows, step->model->lineage.round.number);
    }
    pool_barrier(stepping->pool);
    for (size_t number = 0; number < pieces; number++) {
        struct piece piece = piece_of(step, number);
        struct range mine = share_of(piece.rows, 1, part, parts);
        size_t run = piece.steep.basis ? 1 : mine.count;
        for (size_t row = mine.first; row < mine.first + mine.count; row += run)
            step_run(step, piece, row * piece.width, run * piece.width);
    }
    subnormals_restore(mode);
}

void outer_step(struct pool *pool, const struct outer_step *step)
{
    pool_run(pool, step_part, &(struct stepping){step, pool});
}
