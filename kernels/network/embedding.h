/*
 * The embedding of a table's cells. The host encodes each as three floats, and a back end turns
 * those into a weighted sum of the rows of one table of weights. A field's rows there are:
 *
 *     a slope     times the scaled number
 *     the bins    each times how much of it lies between the median and the number, so that the
 *                 sum is piecewise linear (Gorishniy et al., 2022)
 *     the values  one of them: the shared row, the gap's, or that of a frequent value
 */
#ifndef NETWORK_EMBEDDING_H
#define NETWORK_EMBEDDING_H

#include "kernels/network/step.h"

/*
 * Rows are as wide as a multiple of this, and are updated only in the pieces that have a gradient.
 */
enum { EMBEDDING_PIECE = 8 };
enum { ROW_SHARED, ROW_GAP, ROW_FIRST_OWN };

struct cell {
    float scaled;
    float position; /* among the bins */
    float row;      /* among the values */
};

enum { CELL_VALUES = sizeof(struct cell) / sizeof(float) };

struct field_rows {
    uint32_t slope; /* the first row */
    uint32_t bins, median;
    float bin_gain, value_gain;
    uint32_t forget_below; /* the chance, in 2^-32ths, that training takes the shared row instead */
};

SHARED uint32_t bin_row(struct field_rows field, uint32_t bin)
{
    return field.slope + 1 + bin;
}

SHARED float bin_share(struct field_rows field, uint32_t bin, float position)
{
    float covered = fminf(fmaxf(position - (float)bin, 0), 1);
    return field.bin_gain * (bin < field.median ? covered - 1 : covered);
}

/* `place` counts the cells of the whole batch. Forgetting trains the row that unseen values get. */
SHARED uint32_t value_row(struct field_rows field, struct cell cell, const struct step *step,
                          uint32_t place)
{
    int forgets = step->training && noise(~step->noise_key, place) < field.forget_below;
    return bin_row(field, field.bins) + (forgets ? (uint32_t)ROW_SHARED : (uint32_t)cell.row);
}

/*
 * AdamW would move every row as fast, whether its gradient is signal or noise, common or rare. With
 * a large epsilon and a rate to match, a row moves by the evidence for it, as in boosting.
 */
SHARED struct update embedding_update(struct update update, int adamw)
{
    if (adamw) {
        update.rate *= 64;
        update.decay *= 3 / 64.0f;
        update.epsilon = 0.01f;
    }
    return update;
}

#endif
