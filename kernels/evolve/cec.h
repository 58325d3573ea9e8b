/*
 * The 28 functions of the CEC 2013 benchmark: what each is made of, and its value at a point.
 *
 * A function reads one array of padded vectors: the tables, a shift for each part, and then the
 * rotations, column by column. It works in a room of CEC_ROOM_VECTORS more.
 */
#ifndef EVOLVE_CEC_H
#define EVOLVE_CEC_H

#include "kernels/evolve/cec-bases.h"

enum { CEC_FUNCTIONS = 28, CEC_MOST_PARTS = 5, CEC_ROOM_VECTORS = 4 };

enum cec_base {
    CEC_SPHERE,
    CEC_ELLIPTIC,
    CEC_CIGAR,
    CEC_DISCUS,
    CEC_POWERS,
    CEC_ROSENBROCK,
    CEC_SCHAFFER_7,
    CEC_ACKLEY,
    CEC_WEIERSTRASS,
    CEC_GRIEWANK,
    CEC_RASTRIGIN,
    CEC_STEP_RASTRIGIN,
    CEC_SCHWEFEL,
    CEC_KATSUURA,
    CEC_LUNACEK,
    CEC_GRIEWANK_ROSENBROCK,
    CEC_SCHAFFER_6
};

enum cec_form { CEC_PLAIN, CEC_ROTATED };

struct cec_function {
    double least; /* the value at the optimum */
    enum cec_form form;
    int part_count;
    struct {
        enum cec_base base;
        double height, width; /* lambda and sigma, where there are several parts */
    } parts[CEC_MOST_PARTS];
};

/* clang-format off */
CONSTANT struct cec_function cec_functions[CEC_FUNCTIONS] = {
    {-1400, CEC_PLAIN,   1, {{CEC_SPHERE, 1, 0}}},
    {-1300, CEC_ROTATED, 1, {{CEC_ELLIPTIC, 1, 0}}},
    {-1200, CEC_ROTATED, 1, {{CEC_CIGAR, 1, 0}}},
    {-1100, CEC_ROTATED, 1, {{CEC_DISCUS, 1, 0}}},
    {-1000, CEC_PLAIN,   1, {{CEC_POWERS, 1, 0}}},
    { -900, CEC_ROTATED, 1, {{CEC_ROSENBROCK, 1, 0}}},
    { -800, CEC_ROTATED, 1, {{CEC_SCHAFFER_7, 1, 0}}},
    { -700, CEC_ROTATED, 1, {{CEC_ACKLEY, 1, 0}}},
    { -600, CEC_ROTATED, 1, {{CEC_WEIERSTRASS, 1, 0}}},
    { -500, CEC_ROTATED, 1, {{CEC_GRIEWANK, 1, 0}}},
    { -400, CEC_PLAIN,   1, {{CEC_RASTRIGIN, 1, 0}}},
    { -300, CEC_ROTATED, 1, {{CEC_RASTRIGIN, 1, 0}}},
    { -200, CEC_ROTATED, 1, {{CEC_STEP_RASTRIGIN, 1, 0}}},
    { -100, CEC_PLAIN,   1, {{CEC_SCHWEFEL, 1, 0}}},
    {  100, CEC_ROTATED, 1, {{CEC_SCHWEFEL, 1, 0}}},
    {  200, CEC_ROTATED, 1, {{CEC_KATSUURA, 1, 0}}},
    {  300, CEC_PLAIN,   1, {{CEC_LUNACEK, 1, 0}}},
    {  400, CEC_ROTATED, 1, {{CEC_LUNACEK, 1, 0}}},
    {  500, CEC_PLAIN,   1, {{CEC_GRIEWANK_ROSENBROCK, 1, 0}}},
    {  600, CEC_ROTATED, 1, {{CEC_SCHAFFER_6, 1, 0}}},
    {  700, CEC_ROTATED, 5, {{CEC_ROSENBROCK, 1, 10}, {CEC_POWERS, 1e-6, 20},
                             {CEC_CIGAR, 1e-26, 30}, {CEC_DISCUS, 1e-6, 40},
                             {CEC_SPHERE, 0.1, 50}}},
    {  800, CEC_PLAIN,   3, {{CEC_SCHWEFEL, 1, 20}, {CEC_SCHWEFEL, 1, 20}, {CEC_SCHWEFEL, 1, 20}}},
    {  900, CEC_ROTATED, 3, {{CEC_SCHWEFEL, 1, 20}, {CEC_SCHWEFEL, 1, 20}, {CEC_SCHWEFEL, 1, 20}}},
    { 1000, CEC_ROTATED, 3, {{CEC_SCHWEFEL, 0.25, 20}, {CEC_RASTRIGIN, 1, 20},
                             {CEC_WEIERSTRASS, 2.5, 20}}},
    { 1100, CEC_ROTATED, 3, {{CEC_SCHWEFEL, 0.25, 10}, {CEC_RASTRIGIN, 1, 30},
                             {CEC_WEIERSTRASS, 2.5, 50}}},
    { 1200, CEC_ROTATED, 5, {{CEC_SCHWEFEL, 0.25, 10}, {CEC_RASTRIGIN, 1, 10},
                             {CEC_ELLIPTIC, 1e-7, 10}, {CEC_WEIERSTRASS, 2.5, 10},
                             {CEC_GRIEWANK, 10, 10}}},
    { 1300, CEC_ROTATED, 5, {{CEC_GRIEWANK, 100, 10}, {CEC_RASTRIGIN, 10, 10},
                             {CEC_SCHWEFEL, 2.5, 10}, {CEC_WEIERSTRASS, 25, 20},
                             {CEC_SPHERE, 0.1, 20}}},
    { 1400, CEC_ROTATED, 5, {{CEC_GRIEWANK_ROSENBROCK, 2.5, 10}, {CEC_SCHAFFER_7, 2.5e-3, 20},
                             {CEC_SCHWEFEL, 2.5, 30}, {CEC_SCHAFFER_6, 5e-4, 40},
                             {CEC_SPHERE, 0.1, 50}}},
};
/* clang-format on */

/* Places in the array, in doubles. Part k uses shift k, and rotations k and k + 1. */
SHARED int cec_shift_at(int dimension, int k)
{
    return (CEC_TABLES + k) * TEAM_PADDED(dimension);
}

SHARED int cec_rotation_at(int dimension, int k)
{
    return cec_shift_at(dimension, CEC_MOST_PARTS + k * dimension);
}

SHARED double cec_base_value(enum cec_base base, struct cec_frame f)
{
    switch (base) {
    case CEC_SPHERE:
        return cec_sum_of_squares(f, f.u);
    case CEC_ELLIPTIC:
        return cec_elliptic(f);
    case CEC_CIGAR:
        return cec_cigar(f);
    case CEC_DISCUS:
        return cec_discus(f);
    case CEC_POWERS:
        return cec_powers(f);
    case CEC_ROSENBROCK:
        return cec_rosenbrock(f);
    case CEC_SCHAFFER_7:
        return cec_schaffer_7(f);
    case CEC_ACKLEY:
        return cec_ackley(f);
    case CEC_WEIERSTRASS:
        return cec_weierstrass(f);
    case CEC_GRIEWANK:
        return cec_griewank(f);
    case CEC_RASTRIGIN:
    case CEC_STEP_RASTRIGIN:
        return cec_rastrigin(f, base == CEC_STEP_RASTRIGIN);
    case CEC_SCHWEFEL:
        return cec_schwefel(f);
    case CEC_KATSUURA:
        return cec_katsuura(f);
    case CEC_LUNACEK:
        return cec_lunacek(f);
    case CEC_GRIEWANK_ROSENBROCK:
        return cec_griewank_rosenbrock(f);
    default:
        return cec_schaffer_6(f);
    }
}

/* A lane takes a part, so that their roots and exponentials are worked out side by side. */
SHARED void cec_weigh(int number, int dimension, GLOBAL const double *data,
                      LOCAL const double *point, LOCAL double *weights)
{
    team_wait();
    foreach (k, cec_functions[number - 1].part_count) {
        double squares = 0, width = cec_functions[number - 1].parts[k].width;
        for (int i = 0; i < dimension; i++)
            squares += cec_square(point[i] - data[cec_shift_at(dimension, k) + i]);
        weights[k] =
            squares == 0 ? 1e99 : exp(-squares / (2 * dimension * width * width)) / sqrt(squares);
    }
}

/* A device is given `number` and `dimension` as constants, and keeps only the code they need. */
SHARED double cec_value(int number, int dimension, GLOBAL const double *data,
                        LOCAL const double *point, LOCAL double *room)
{
    int padded = TEAM_PADDED(dimension), part_count = cec_functions[number - 1].part_count;
    LOCAL double *weights = room + 3 * padded;
    double total_weight = 0, value = 0;
    if (part_count > 1) {
        cec_weigh(number, dimension, data, point, weights);
        total_weight = team_sum(weights, part_count);
    }
    UNROLLED
    for (int k = 0; k < part_count; k++) {
        struct cec_frame f = {
            .dimension = dimension,
            .rotated = cec_functions[number - 1].form == CEC_ROTATED,
            .tables = data,
            .shift = data + cec_shift_at(dimension, k),
            .first = data + cec_rotation_at(dimension, k),
            .second = data + cec_rotation_at(dimension, k + 1),
            .u = room,
            .v = room + padded,
            .w = room + 2 * padded,
        };
        foreach (i, dimension)
            f.u[i] = point[i] - f.shift[i];
        double part = cec_base_value(cec_functions[number - 1].parts[k].base, f);
        /* Far outside the box every weight underflows, and the parts count alike. */
        double share = total_weight > 0 ? weights[k] / total_weight : 1.0 / part_count;
        value += share * (cec_functions[number - 1].parts[k].height * part + 100 * k);
    }
    return cec_functions[number - 1].least + value;
}

#endif
