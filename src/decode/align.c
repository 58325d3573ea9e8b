/*
 * Viterbi's search, over states that are the units with a blank before, between and after them. It
 * is exact while the table of moves is small. For a long item, each row has only a band of states,
 * about the best of the row before.
 */
#include "decode/align.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum { MOST_MOVES = 1 << 26, LEAST_BAND = 256 };

struct trellis {
    const struct posteriors *posteriors;
    const struct symbols *units;
    size_t states, band;
    size_t *rows_needed; /* after one in this state, to reach the end */
    size_t *firsts;      /* of each row's band */
    uint8_t *moves;      /* how many states back the best path came from */
    double *scores[2];   /* of the bands of even and odd rows */
};

static int32_t column_of(const struct trellis *trellis, size_t state)
{
    return state % 2 ? trellis->units->at[state / 2].id : trellis->posteriors->blank;
}

static bool is_reached_by_skip(const struct trellis *trellis, size_t state)
{
    return state % 2 && state > 1 && state < trellis->states &&
           column_of(trellis, state) != column_of(trellis, state - 2);
}

static double score_before(const struct trellis *trellis, size_t row, size_t state)
{
    if (row == 0)
        return state == 0 ? 0 : -INFINITY;
    size_t place = state - trellis->firsts[row - 1];
    return place < trellis->band ? trellis->scores[(row - 1) % 2][place] : -INFINITY;
}

/* Returns the row's best state, of those from which the end can still be reached. */
static size_t fill_row(const struct trellis *trellis, size_t row)
{
    const struct posteriors *posteriors = trellis->posteriors;
    double *scores = trellis->scores[row % 2];
    size_t best = 0;
    for (size_t i = 0, state = trellis->firsts[row]; i < trellis->band; i++, state++) {
        uint8_t *move = &trellis->moves[row * trellis->band + i];
        uint8_t furthest = is_reached_by_skip(trellis, state) ? 2 : 1;
        for (uint8_t back = 1; back <= furthest; back++)
            if (score_before(trellis, row, state - back) >
                score_before(trellis, row, state - *move))
                *move = back;
        scores[i] = row + trellis->rows_needed[state] >= posteriors->rows
                        ? -INFINITY
                        : score_before(trellis, row, state - *move) +
                              posteriors->logarithms[row * posteriors->columns +
                                                     (size_t)column_of(trellis, state)];
        best = scores[i] > scores[best] ? i : best;
    }
    return trellis->firsts[row] + best;
}

static int search(const struct trellis *trellis, struct symbols *units)
{
    size_t rows = trellis->posteriors->rows, state = 0;
    for (size_t from = trellis->states - 2; from-- > 0;)
        trellis->rows_needed[from] =
            1 + trellis->rows_needed[from + (is_reached_by_skip(trellis, from + 2) ? 2 : 1)];
    if (trellis->rows_needed[0] > rows)
        return 0;
    for (size_t row = 0; row < rows; row++) {
        trellis->firsts[row] =
            smaller(state - smaller(state, trellis->band / 2), trellis->states - trellis->band);
        state = fill_row(trellis, row);
    }
    for (size_t row = rows, later = SIZE_MAX; row-- > 0;) {
        if (state % 2) {
            struct symbol *unit = &units->at[state / 2];
            *unit = (struct symbol){unit->id, row, state == later ? unit->end : row + 1};
        }
        later = state;
        state -= trellis->moves[row * trellis->band + state - trellis->firsts[row]];
    }
    return 1;
}

int align_units(const struct posteriors *posteriors, struct symbols *units)
{
    if (units->count == 0)
        return 1;
    struct arena arena = {0};
    size_t states = 2 * units->count + 1, rows = posteriors->rows;
    size_t band = smaller(states, larger(MOST_MOVES / rows, LEAST_BAND));
    struct trellis trellis = {
        posteriors,
        units,
        states,
        band,
        .rows_needed = arena_allocate(&arena, states, sizeof(size_t)),
        .firsts = arena_allocate(&arena, rows, sizeof(size_t)),
        .moves = arena_allocate(&arena, rows, band),
        .scores = {arena_allocate(&arena, band, sizeof(double)),
                   arena_allocate(&arena, band, sizeof(double))},
    };
    int result = arena.failed ? -1 : search(&trellis, units);
    arena_free(&arena);
    return result;
}
