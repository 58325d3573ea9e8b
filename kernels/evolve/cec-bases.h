/*
 * The base functions of the CEC 2013 benchmark, each written once for a team (common/team.h).
 *
 * They compute what the organisers' program does, which is not always what its report says. Each
 * finds the shifted point in `u`, may overwrite all three vectors, and gives every lane the value.
 */
#ifndef EVOLVE_CEC_BASES_H
#define EVOLVE_CEC_BASES_H

#include "kernels/evolve/team.h"

/* Vectors that depend on the dimension alone. The host fills them, so all devices have its bits. */
enum cec_table {
    CEC_STRETCH_10,  /* 10 ^ (t / 2), where t runs from 0 to 1 along the coordinates */
    CEC_STRETCH_100, /* 100 ^ (t / 2) */
    CEC_ELLIPSE,     /* 10 ^ 6t */
    CEC_STEEP_SKEW,  /* 0.5 t */
    CEC_GENTLE_SKEW, /* 0.2 t */
    CEC_ROOTS,       /* of 1, 2, 3, ... */
    CEC_TABLES
};

struct cec_frame {
    int dimension, rotated;
    GLOBAL const double *tables, *shift, *first, *second; /* the last two are rotations */
    LOCAL double *u, *v, *w;
};

SHARED double cec_entry(struct cec_frame f, enum cec_table table, int i)
{
    return f.tables[(int)table * TEAM_PADDED(f.dimension) + i];
}

SHARED double cec_square(double value)
{
    return value * value;
}

SHARED int cec_next(struct cec_frame f, int i)
{
    return i + 1 < f.dimension ? i + 1 : 0;
}

SHARED void cec_rotate(struct cec_frame f, LOCAL double *result, GLOBAL const double *rotation,
                       LOCAL const double *vector)
{
    if (f.rotated) {
        team_multiply(result, rotation, vector, f.dimension);
    } else {
        foreach (i, f.dimension)
            result[i] = vector[i];
    }
}

/* From the box of +-100 to the one of +-`reach` in which a function is usually posed. */
SHARED void cec_shrink(struct cec_frame f, double reach)
{
    foreach (i, f.dimension)
        f.u[i] = f.u[i] * reach / 100;
}

SHARED void cec_stretch(struct cec_frame f, LOCAL double *vector, enum cec_table table)
{
    foreach (i, f.dimension)
        vector[i] *= cec_entry(f, table, i);
}

/* T_osz, which touches only the first and last coordinates. */
SHARED double cec_ripple(struct cec_frame f, int i, double value)
{
    if ((i != 0 && i != f.dimension - 1) || value == 0)
        return value;
    double h = log(fabs(value));
    double ripple = sin((value > 0 ? 10 : 5.5) * h) + sin((value > 0 ? 7.9 : 3.1) * h);
    return copysign(exp(h + 0.049 * ripple), value);
}

/*
 * Far from the optimum F8 shows the last bit of this root, which the organisers' program takes with
 * pow(). A device's pow() is slow, and further from the C library's than its sqrt() is.
 */
SHARED double cec_root(double value)
{
#ifdef IN_OPENCL
    return sqrt(value);
#else
    return pow(value, 0.5);
#endif
}

/* sin(pi t), within 1e-15, by Taylor's series. It has no branch, so its loops vectorise. */
SHARED double cec_sine(double half_turns)
{
    double whole = floor(half_turns + 0.5), angle = M_PI * (half_turns - whole), series = 1;
    UNROLLED
    for (int power = 21; power > 1; power -= 2)
        series = 1 - series * (angle * angle * (1.0 / (power * (power - 1))));
    return (whole == 2 * floor(whole / 2) ? angle : -angle) * series;
}

/*
 * Rotates, skews (T_asy), perhaps stretches, and rotates again, from `u` to `u`. For a value that
 * is not positive, the organisers' T_asy stores nothing, and so leaves an earlier one in its place.
 */
SHARED void cec_warp(struct cec_frame f, int stretched)
{
    cec_rotate(f, f.v, f.first, f.u);
    foreach (i, f.dimension) {
        double value = f.v[i], slope = cec_entry(f, CEC_STEEP_SKEW, i);
        f.v[i] = value > 0 ? pow(value, 1 + slope * cec_root(value)) : f.u[i];
    }
    if (stretched)
        cec_stretch(f, f.v, CEC_STRETCH_10);
    cec_rotate(f, f.u, f.second, f.v);
}

SHARED double cec_sum_of_squares(struct cec_frame f, LOCAL const double *vector)
{
    foreach (i, f.dimension)
        f.w[i] = cec_square(vector[i]);
    return team_sum(f.w, f.dimension);
}

SHARED double cec_sum_of_cosines(struct cec_frame f, LOCAL const double *vector)
{
    foreach (i, f.dimension)
        f.w[i] = cos(2 * M_PI * vector[i]);
    return team_sum(f.w, f.dimension);
}

SHARED double cec_elliptic(struct cec_frame f)
{
    cec_rotate(f, f.v, f.first, f.u);
    foreach (i, f.dimension)
        f.v[i] = cec_entry(f, CEC_ELLIPSE, i) * cec_square(cec_ripple(f, i, f.v[i]));
    return team_sum(f.v, f.dimension);
}

SHARED double cec_cigar(struct cec_frame f)
{
    cec_warp(f, 0);
    foreach (i, f.dimension)
        f.u[i] = (i == 0 ? 1 : 1e6) * cec_square(f.u[i]);
    return team_sum(f.u, f.dimension);
}

SHARED double cec_discus(struct cec_frame f)
{
    cec_rotate(f, f.v, f.first, f.u);
    foreach (i, f.dimension)
        f.v[i] = (i == 0 ? 1e6 : 1) * cec_square(cec_ripple(f, i, f.v[i]));
    return team_sum(f.v, f.dimension);
}

/* The exponents are whole numbers, from 2 to 6: the organisers' program divides integers. */
SHARED double cec_powers(struct cec_frame f)
{
    cec_rotate(f, f.v, f.first, f.u);
    foreach (i, f.dimension) {
        double power = cec_square(f.v[i]);
        for (int more = 1; more <= 4; more++)
            power *= 4 * i >= more * (f.dimension - 1) ? fabs(f.v[i]) : 1;
        f.v[i] = power;
    }
    return sqrt(team_sum(f.v, f.dimension));
}

/* Rosenbrock's valley, moved to the origin. */
SHARED double cec_valley(double along, double across)
{
    return 100 * cec_square(cec_square(along + 1) - (across + 1)) + cec_square(along);
}

SHARED double cec_rosenbrock(struct cec_frame f)
{
    cec_shrink(f, 2.048);
    cec_rotate(f, f.v, f.first, f.u);
    team_wait();
    foreach (i, f.dimension - 1)
        f.w[i] = cec_valley(f.v[i], f.v[i + 1]);
    return team_sum(f.w, f.dimension - 1);
}

SHARED double cec_schaffer_7(struct cec_frame f)
{
    cec_warp(f, 1);
    team_wait();
    foreach (i, f.dimension - 1) {
        f.v[i] = sqrt(cec_square(f.u[i]) + cec_square(f.u[i + 1]));
        f.w[i] = pow(f.v[i], 0.2);
    }
    foreach (i, f.dimension - 1)
        f.w[i] = sqrt(f.v[i]) * (1 + cec_square(cec_sine(50 * M_1_PI * f.w[i])));
    return cec_square(team_sum(f.w, f.dimension - 1) / (f.dimension - 1));
}

SHARED double cec_ackley(struct cec_frame f)
{
    cec_warp(f, 1);
    double squares = cec_sum_of_squares(f, f.u), cosines = cec_sum_of_cosines(f, f.u);
    return M_E - 20 * exp(-0.2 * sqrt(squares / f.dimension)) - exp(cosines / f.dimension) + 20;
}

/*
 * Each of the 21 waves has three times the angle of the last, so its point on the unit circle is
 * the last one's cube. Rounding errors triple too, just as they do in the angle itself.
 */
SHARED double cec_weierstrass(struct cec_frame f)
{
    cec_shrink(f, 0.5);
    cec_warp(f, 1);
    foreach (i, f.dimension) {
        double angle = 2 * M_PI * (f.u[i] + 0.5);
        f.v[i] = cos(angle);
        f.w[i] = sin(angle);
        f.u[i] = 0;
    }
    double height = 1;
    for (int wave = 0; wave <= 20; wave++, height /= 2) {
        foreach (i, f.dimension) {
            double cosine = f.v[i], sine = f.w[i];
            f.u[i] += height * (cosine + 1);
            f.v[i] = cosine * (cosine * cosine - 3 * sine * sine);
            f.w[i] = sine * (3 * cosine * cosine - sine * sine);
        }
    }
    return team_sum(f.u, f.dimension);
}

SHARED double cec_griewank(struct cec_frame f)
{
    cec_shrink(f, 600);
    cec_rotate(f, f.v, f.first, f.u);
    cec_stretch(f, f.v, CEC_STRETCH_100);
    foreach (i, f.dimension)
        f.u[i] = cos(f.v[i] / cec_entry(f, CEC_ROOTS, i));
    double cosines = team_product(f.u, f.dimension);
    return 1 + cec_sum_of_squares(f, f.v) / 4000 - cosines;
}

SHARED double cec_rastrigin(struct cec_frame f, int stepped)
{
    cec_shrink(f, 5.12);
    cec_rotate(f, f.v, f.first, f.u);
    foreach (i, f.dimension) {
        double value = stepped && fabs(f.v[i]) > 0.5 ? floor(2 * f.v[i] + 0.5) / 2 : f.v[i];
        double rippled = cec_ripple(f, i, value), slope = cec_entry(f, CEC_GENTLE_SKEW, i);
        f.v[i] = rippled > 0 ? pow(rippled, 1 + slope * sqrt(rippled)) : value;
    }
    cec_rotate(f, f.u, f.second, f.v);
    cec_stretch(f, f.u, CEC_STRETCH_10);
    cec_rotate(f, f.v, f.first, f.u);
    foreach (i, f.dimension)
        f.v[i] = cec_square(f.v[i]) + 20 * cec_square(cec_sine(f.v[i]));
    return team_sum(f.v, f.dimension);
}

SHARED double cec_schwefel(struct cec_frame f)
{
    foreach (i, f.dimension)
        f.u[i] *= 10;
    cec_rotate(f, f.v, f.first, f.u);
    /* Beyond +-500 a coordinate is folded back, and fined. */
    foreach (i, f.dimension) {
        double z = f.v[i] * cec_entry(f, CEC_STRETCH_10, i) + 420.9687462275036, size = fabs(z);
        double folded = copysign(500 - (size - 500 * floor(size / 500)), z);
        f.v[i] = size > 500 ? folded : z;
        f.w[i] = size > 500 ? cec_square(size - 500) / (10000.0 * f.dimension) : 0;
    }
    foreach (i, f.dimension)
        f.w[i] -= f.v[i] * cec_sine(M_1_PI * sqrt(fabs(f.v[i])));
    return 418.9828872724338 * f.dimension + team_sum(f.w, f.dimension);
}

/* Rotates, stretches, and rotates again, from `u` to `u`. */
SHARED void cec_shear(struct cec_frame f)
{
    cec_rotate(f, f.v, f.first, f.u);
    cec_stretch(f, f.v, CEC_STRETCH_100);
    cec_rotate(f, f.u, f.second, f.v);
}

SHARED double cec_katsuura(struct cec_frame f)
{
    foreach (i, f.dimension) {
        f.u[i] *= 0.05;
        f.w[i] = 0;
    }
    cec_shear(f);
    double height = 0.5;
    for (int tooth = 1; tooth <= 32; tooth++, height /= 2) {
        foreach (i, f.dimension) {
            f.u[i] *= 2;
            f.w[i] += height * fabs(f.u[i] - floor(f.u[i] + 0.5));
        }
    }
    foreach (i, f.dimension)
        f.w[i] = 1 + (i + 1) * f.w[i];
    double size = f.dimension;
    return 10 / (size * size) * (pow(team_product(f.w, f.dimension), 10 / pow(size, 1.2)) - 1);
}

SHARED double cec_lunacek(struct cec_frame f)
{
    double depth = 1 - 1 / (2 * sqrt(f.dimension + 20.0) - 8.2), apart = 2.5 + sqrt(5.25 / depth);
    foreach (i, f.dimension) {
        f.u[i] *= f.shift[i] < 0 ? -0.2 : 0.2;
        f.v[i] = f.u[i] + apart;
    }
    double true_funnel = cec_sum_of_squares(f, f.u);
    double false_funnel = f.dimension + depth * cec_sum_of_squares(f, f.v);
    cec_shear(f);
    return fmin(true_funnel, false_funnel) + 10 * (f.dimension - cec_sum_of_cosines(f, f.u));
}

/* The organisers' program rotates the point, and then uses it unrotated. */
SHARED double cec_griewank_rosenbrock(struct cec_frame f)
{
    cec_shrink(f, 5);
    team_wait();
    foreach (i, f.dimension)
        f.v[i] = cec_valley(f.u[i], f.u[cec_next(f, i)]);
    foreach (i, f.dimension)
        f.w[i] = cec_square(f.v[i]) / 4000 + 2 * cec_square(cec_sine(M_1_PI / 2 * f.v[i]));
    return team_sum(f.w, f.dimension);
}

SHARED double cec_schaffer_6(struct cec_frame f)
{
    cec_warp(f, 0);
    team_wait();
    foreach (i, f.dimension)
        f.v[i] = cec_square(f.u[i]) + cec_square(f.u[cec_next(f, i)]);
    foreach (i, f.dimension) {
        double wave = cec_square(cec_sine(M_1_PI * sqrt(f.v[i])));
        f.w[i] = 0.5 + (wave - 0.5) / cec_square(1 + 0.001 * f.v[i]);
    }
    return team_sum(f.w, f.dimension);
}

#endif
