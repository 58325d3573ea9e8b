/* Muon's update of one matrix from its stored gradient, which the whole team makes together. */
#include "kernels/network/muon.h"
#include "backend/cpu/network.h"

/* X and its next value take turns in the gradient's place and in the shared scratch. */
struct iteration {
    const struct worker *worker;
    size_t rows, columns, side;
    float *x, *next, *gram, *polynomial;
};

size_t muon_scratch(const struct parameter *matrix)
{
    size_t side = smaller(matrix->shape.axis[0], matrix->count / matrix->shape.axis[0]);
    return matrix->count + 2 * side * side;
}

/* This thread's rows of a product, whose form the operands' roles give. Returns their values. */
static struct range multiply(const struct worker *worker, struct matrix left, struct matrix right,
                             float *result)
{
    struct product product = {.left = &left, .right = &right};
    bool left_plain = left_is_plain(&product);
    struct range rows = my_share(worker, left_plain ? left.rows : left.columns, 1);
    product.depth = left_plain ? left.columns : left.rows;
    product.stride = right_is_plain(&product) ? right.rows : right.columns;
    product.tile = (struct tile){rows.first, rows.count, 0, product.stride};
    product.result = result + rows.first * product.stride;
    if (rows.count)
        blas_gemm()->multiply(&product);
    return (struct range){rows.first * product.stride, rows.count * product.stride};
}

static struct matrix as(enum role role, size_t rows, size_t columns, float *values)
{
    return (struct matrix){role, rows, columns, .values = values};
}

static void newton_schulz_step(const struct iteration *it)
{
    const struct worker *worker = it->worker;
    size_t rows = it->rows, columns = it->columns, side = it->side;
    bool tall = rows > columns;
    multiply(worker, as(tall ? ROLE_GRADIENT : ROLE_INPUTS, rows, columns, it->x),
             as(tall ? ROLE_INPUTS : ROLE_WEIGHTS, rows, columns, it->x), it->gram);
    barrier(worker);
    struct range mine = multiply(worker, as(ROLE_GRADIENT, side, side, it->gram),
                                 as(ROLE_WEIGHTS, side, side, it->gram), it->polynomial);
    for (size_t i = mine.first; i < mine.first + mine.count; i++)
        it->polynomial[i] = MUON_CUBIC * it->gram[i] + MUON_QUINTIC * it->polynomial[i];
    for (size_t row = mine.first / side; row < (mine.first + mine.count) / side; row++)
        it->polynomial[row * side + row] += MUON_LINEAR;
    barrier(worker);
    multiply(worker, as(ROLE_GRADIENT, rows, side, tall ? it->x : it->polynomial),
             as(ROLE_WEIGHTS, side, columns, tall ? it->polynomial : it->x), it->next);
    barrier(worker);
}

void update_by_muon(const struct worker *worker, const struct parameter *matrix, float factor)
{
    const struct backend *backend = worker->backend;
    struct update update = worker->step->update;
    struct update_rule rule = rule_of(backend, matrix);
    size_t rows = matrix->shape.axis[0], columns = matrix->count / rows;
    size_t side = smaller(rows, columns);
    float *weights = backend->model->weights + matrix->offset;
    float *velocities = backend->model->moments + matrix->offset, *gram = backend->shared;
    struct iteration it = {worker,
                           rows,
                           columns,
                           side,
                           backend->gradients + matrix->offset,
                           .next = gram + 2 * side * side,
                           gram,
                           gram + side * side};
    struct range mine = my_share(worker, matrix->count, LANES);
    size_t end = mine.first + mine.count;

    for (size_t i = mine.first; i < end; i++)
        it.x[i] = muon_direction(update, factor * it.x[i], &velocities[i]);
    float inverse = inverse_norm(squares_together(worker, it.x, matrix->count));
    for (size_t i = mine.first; i < end; i++)
        it.x[i] *= inverse;
    float shrinkage =
        muon_shrinkage(update, rule, squares_together(worker, weights, matrix->count));
    for (size_t step = 0; step < MUON_STEPS; step++) {
        newton_schulz_step(&it);
        float *old = it.x;
        it.x = it.next;
        it.next = old;
    }
    for (size_t i = mine.first; i < end; i++)
        weights[i] = muon_step(update, rule, shrinkage, weights[i], it.x[i]);
}
