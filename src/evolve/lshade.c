#include "evolve/lshade.h"

#include <stdlib.h>

#include "base/random.h"

/* The paper's settings, as multiples of the population. */
static const double ARCHIVE_SHARE = 2.6, LEADING_SHARE = 0.11;
static const double SPREAD = 0.1;

static size_t archive_room(const struct population *population)
{
    return (size_t)lround(ARCHIVE_SHARE * (double)population->size);
}

void lshade_start(struct population *population)
{
    struct history *history = &population->history;
    for (size_t i = 0; i < SHADE_MEMORIES; i++)
        history->memory[i] = (struct control){0.5, 0.5};
    history->archive = arena_allocate(&population->arena, archive_room(population),
                                      population->search->dimension * sizeof(double));
    history->ranks = arena_allocate(&population->arena, population->size, sizeof *history->ranks);
}

static struct control draw_control(const struct history *history, uint32_t key)
{
    struct control centre = history->memory[draw_below(key, DRAW_MEMORY, SHADE_MEMORIES)];
    /* A Cauchy distribution, less its part below zero. */
    double least_angle = atan(-centre.scale / SPREAD);
    double angle = least_angle + (M_PI_2 - least_angle) * draw_fraction(key, DRAW_SCALE);
    double crossover = centre.crossover + SPREAD * random_normal(key, DRAW_CROSSOVER);
    return (struct control){fmin(centre.scale + SPREAD * tan(angle), 1),
                            centre.crossover > 0 ? fmin(fmax(crossover, 0), 1) : 0};
}

struct mutation lshade_draw(const struct population *population, uint32_t member, uint32_t key)
{
    const struct history *history = &population->history;
    size_t size = population->size;
    size_t leaders = larger((size_t)(LEADING_SHARE * (double)size + 0.5), 2);
    uint32_t leader = history->ranks[draw_below(key, DRAW_BASE, leaders)].member;
    uint32_t plus = draw_below(key, DRAW_PLUS, size - 1);
    uint32_t minus = draw_below(key, DRAW_MINUS, size + history->archived - 2);
    minus = skipping(skipping(minus, plus), member);
    return (struct mutation){
        .leader = population_member(population, leader),
        .plus = population_member(population, skipping(plus, member)),
        .minus = minus < size ? population_member(population, minus)
                              : history->archive + (minus - size) * population->search->dimension,
        .control = draw_control(history, key),
    };
}

static void archive(struct population *population, uint32_t member)
{
    struct history *history = &population->history;
    size_t dimension = population->search->dimension, room = archive_room(population);
    uint32_t key = trial_key(population->key, population->generation, member);
    size_t place =
        history->archived < room ? history->archived++ : draw_below(key, DRAW_EVICTED, room);
    memcpy(history->archive + place * dimension, population_member(population, member),
           dimension * sizeof(double));
}

/* One memory becomes the Lehmer mean of the winners' controls, weighted by what each gained. */
void lshade_learn(struct population *population, const double *values, size_t count)
{
    struct history *history = &population->history;
    struct control sum = {0, 0}, squares = {0, 0};
    for (uint32_t member = 0; member < count; member++) {
        double gain = population->values[member] - fitness(values[member]);
        if (!(gain > 0) || isinf(gain))
            continue;
        struct control won = population->tried[member];
        sum.scale += gain * won.scale;
        sum.crossover += gain * won.crossover;
        squares.scale += gain * won.scale * won.scale;
        squares.crossover += gain * won.crossover * won.crossover;
        archive(population, member);
    }
    if (!isnormal(sum.scale))
        return;
    history->memory[history->next_memory] = (struct control){
        squares.scale / sum.scale, isnormal(sum.crossover) ? squares.crossover / sum.crossover : 0};
    history->next_memory = (history->next_memory + 1) % SHADE_MEMORIES;
}

static int compare_ranks(const void *first, const void *second)
{
    const struct rank *a = first, *b = second;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->member > b->member) - (a->member < b->member);
}

void lshade_shrink(struct population *population)
{
    const struct search *search = population->search;
    struct rank *ranks = population->history.ranks;
    for (uint32_t member = 0; member < population->size; member++)
        ranks[member] = (struct rank){population->values[member], member};
    qsort(ranks, population->size, sizeof *ranks, compare_ranks);

    double left = 1 - (double)population->evaluated / (double)search->evaluations;
    size_t spare = search_population(search) - LEAST_POPULATION;
    size_t size = LEAST_POPULATION + (size_t)lround(left * (double)spare);
    /* Survivors from beyond the new end take the places of those who are dropped before it. */
    for (size_t i = 0, dropped = size; i < size; i++) {
        if (ranks[i].member < size)
            continue;
        while (ranks[dropped].member >= size)
            dropped++;
        uint32_t place = ranks[dropped++].member;
        memcpy(population_member(population, place), population_member(population, ranks[i].member),
               search->dimension * sizeof(double));
        population->values[place] = ranks[i].value;
        ranks[i].member = place;
    }
    population->size = size;
    population->history.archived = smaller(population->history.archived, archive_room(population));
}
