#include "dist/outer.h"

#include <math.h>

#include "dist/subspace.h"
#include "kernels/common/simd.h"

/* Of a shorter row, the mean is too much of what there is to learn. */
enum { SHORTEST_DEFLATED = 64 };
/* Beside the mean, a matrix has one leading direction for so many of its rows and columns. */
enum { SIDE_A_DIRECTION = 8, MOST_DIRECTIONS = 16 };

/* A row's coordinates in the leading directions. */
struct shadow {
    float sum[1 + MOST_DIRECTIONS], velocity[1 + MOST_DIRECTIONS];
};
_Static_assert(sizeof(struct shadow) <= SHORTEST_DEFLATED * sizeof(float), "it fits in its row");

/* One member's share of a parameter. */
struct piece {
    float *weights, *velocity, *sum;
    size_t rows, width;
    struct subspace leading; /* with no basis, where it is not deflated */
    struct shadow *shadows;
};

static struct piece piece_of(const struct outer_step *step, size_t number)
{
    const struct model *model = step->model;
    const struct parameter *parameter = &model->parameters[number % model->parameter_count];
    if (parameter->offset >= model->trained_count)
        return (struct piece){0};
    size_t member = number / model->parameter_count, rows = parameter->shape.axis[0];
    float *weights = model_member(model, member).weights + parameter->offset;
    size_t place = (size_t)(weights - model->weights);
    struct piece piece = {weights,
                          step->velocity + member * model->trained_count + parameter->offset,
                          step->sum + place, rows, .width = parameter->count / rows};
    if (parameter->role != PARAMETER_MATRIX || piece.width < SHORTEST_DEFLATED)
        return piece;
    size_t rank = smaller(smaller(rows, piece.width) / SIDE_A_DIRECTION, MOST_DIRECTIONS);
    piece.leading =
        (struct subspace){step->scratch + place, step->deflates ? rank : 0, piece.width};
    piece.shadows = (struct shadow *)(step->scratch + model->weight_count + place);
    return piece;
}

static void cast_shadows(struct piece piece, struct range rows)
{
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        size_t first = row * piece.width;
        subspace_project(piece.leading, piece.sum + first, piece.shadows[row].sum);
        subspace_project(piece.leading, piece.velocity + first, piece.shadows[row].velocity);
    }
}

/* The cosine between the change and the velocity in one direction, or 0 if that is more. */
static float persistence(struct piece piece, size_t k)
{
    double both = 0, sums = 0, velocities = 0;
    for (const struct shadow *row = piece.shadows; row < piece.shadows + piece.rows; row++) {
        both += (double)row->sum[k] * row->velocity[k];
        sums += (double)row->sum[k] * row->sum[k];
        velocities += (double)row->velocity[k] * row->velocity[k];
    }
    return both > 0 ? (float)(both / sqrt(sums * velocities)) : 0;
}

VECTORISED static void step_run(const struct outer_step *step, struct piece piece, size_t first,
                                size_t count, float gain)
{
    float *restrict weights = piece.weights + first, *restrict sum = piece.sum + first;
    float *restrict velocity = piece.velocity + first;
    float momentum = step->momentum, scale = step->scale;
    for (size_t i = 0; i < count; i++) {
        velocity[i] = momentum * velocity[i] + sum[i] * scale;
        weights[i] += sum[i] * scale + gain * velocity[i];
        sum[i] = 0;
    }
}

/*
 * The more that is spared the momentum, the more of it the rest can take: up to twice. A run of
 * many rounds has less need of that, and would only fit its rows more closely.
 */
static float stretch_of(size_t rank, uint64_t rounds)
{
    enum { FEW_ROUNDS = 64 };
    return 1 + (float)rank / MOST_DIRECTIONS * FEW_ROUNDS / (float)larger(rounds, FEW_ROUNDS);
}

static void step_deflated(const struct outer_step *step, struct piece piece, struct range rows)
{
    size_t rank = piece.leading.rank;
    float gain = step->momentum * stretch_of(rank, step->model->lineage.round.count);
    float withheld[1 + MOST_DIRECTIONS] = {gain}, back[1 + MOST_DIRECTIONS];
    for (size_t k = 1; k <= rank; k++)
        withheld[k] = gain * (1 - persistence(piece, k));
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        const struct shadow *shadow = &piece.shadows[row];
        for (size_t k = 0; k <= rank; k++)
            back[k] = -withheld[k] *
                      (step->momentum * shadow->velocity[k] + shadow->sum[k] * step->scale);
        step_run(step, piece, row * piece.width, piece.width, gain);
        subspace_add(piece.leading, back, piece.weights + row * piece.width);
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
        if (piece.shadows && turn++ % parts == part)
            subspace_find(piece.leading, piece.sum, piece.rows, step->model->lineage.round.number);
    }
    pool_barrier(stepping->pool);
    for (size_t number = 0; number < pieces; number++) {
        struct piece piece = piece_of(step, number);
        if (piece.shadows)
            cast_shadows(piece, share_of(piece.rows, 1, part, parts));
    }
    pool_barrier(stepping->pool);
    for (size_t number = 0; number < pieces; number++) {
        struct piece piece = piece_of(step, number);
        struct range rows = share_of(piece.rows, 1, part, parts);
        if (piece.shadows)
            step_deflated(step, piece, rows);
        else if (rows.count)
            step_run(step, piece, rows.first * piece.width, rows.count * piece.width,
                     step->momentum);
    }
    subnormals_restore(mode);
}

void outer_step(struct pool *pool, const struct outer_step *step)
{
    pool_run(pool, step_part, &(struct stepping){step, pool});
}
