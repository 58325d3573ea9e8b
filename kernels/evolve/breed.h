/*
 * How differential evolution makes a trial point, in code that C and OpenCL C share.
 *
 * Every choice is a pure function of a key, which stands for one member in one generation of one
 * run. So trials can be made in any order, and either device makes the same ones.
 */
#ifndef EVOLVE_BREED_H
#define EVOLVE_BREED_H

#include "kernels/common/noise.h"

/* The places of a trial's draws. Coordinate i has DRAW_COORDINATES + i. */
enum {
    DRAW_BASE,
    DRAW_PLUS,
    DRAW_MINUS,
    DRAW_FORCED,
    DRAW_RENEW_SCALE,
    DRAW_RENEW_CROSSOVER,
    DRAW_SCALE,
    DRAW_CROSSOVER,
    DRAW_MEMORY,
    DRAW_EVICTED,
    DRAW_COORDINATES
};

/* F and CR, in the literature. */
struct control {
    double scale, crossover;
};

/* All that a device keeps of a member, besides its point. */
struct standing {
    double value;
    struct control control;
};

/* Members of the population: the mutant is base + scale * (plus - minus). */
struct donors {
    uint32_t base, plus, minus;
};

SHARED uint32_t trial_key(uint32_t run_key, uint32_t generation, uint32_t member)
{
    return noise(noise(run_key, generation), member);
}

/* In (0, 1). */
SHARED double draw_fraction(uint32_t key, uint32_t place)
{
    return (noise(key, place) + 0.5) * 0x1p-32;
}

SHARED uint32_t draw_below(uint32_t key, uint32_t place, uint32_t count)
{
    return (uint32_t)((uint64_t)noise(key, place) * count >> 32);
}

/* The whole number at `place` among all but the one that is taken. */
SHARED uint32_t skipping(uint32_t place, uint32_t taken)
{
    return place + (place >= taken);
}

/* Three members that differ from each other and from `member`, with no loop to diverge in. */
SHARED struct donors draw_donors(uint32_t key, uint32_t member, uint32_t population)
{
    uint32_t base = draw_below(key, DRAW_BASE, population - 1);
    uint32_t plus = draw_below(key, DRAW_PLUS, population - 2);
    uint32_t minus = skipping(draw_below(key, DRAW_MINUS, population - 3), plus);
    struct donors donors = {skipping(base, member), skipping(skipping(plus, base), member),
                            skipping(skipping(minus, base), member)};
    return donors;
}

/* jDE: what a member tries next. It keeps the result only if the trial wins. */
SHARED struct control renewed(struct control control, uint32_t key)
{
    if (draw_fraction(key, DRAW_RENEW_SCALE) < 0.1)
        control.scale = 0.1 + 0.9 * draw_fraction(key, DRAW_SCALE);
    if (draw_fraction(key, DRAW_RENEW_CROSSOVER) < 0.1)
        control.crossover = draw_fraction(key, DRAW_CROSSOVER);
    return control;
}

/* Binomial crossover. One coordinate is forced to be the mutant's, so that a trial is new. */
struct crossing {
    uint32_t key, forced, threshold;
};

SHARED struct crossing draw_crossing(uint32_t key, double crossover, uint32_t dimension)
{
    struct crossing crossing = {key, draw_below(key, DRAW_FORCED, dimension),
                                (uint32_t)(crossover * 4294967295.0)};
    return crossing;
}

/* A mutant outside the box goes halfway from its parent to the wall, where an optimum may lie. */
SHARED double crossed(struct crossing crossing, uint32_t i, double parent, double mutant,
                      double lower, double upper)
{
    mutant = mutant < lower ? 0.5 * (parent + lower) : mutant;
    mutant = mutant > upper ? 0.5 * (parent + upper) : mutant;
    int taken = noise(crossing.key, DRAW_COORDINATES + i) < crossing.threshold;
    return (taken | (i == crossing.forced)) ? mutant : parent;
}

/* What is not a finite number is the worst of values. */
SHARED double fitness(double value)
{
    return isfinite(value) ? value : (double)INFINITY;
}

#endif
