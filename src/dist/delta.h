/*
 * The difference between two states of a model, at four or two bits a trained weight: what workers
 * and their driver send each other. nnt(5) has its form as a stream.
 *
 * Each block of weights has a scale, and each change is rounded to a multiple of that. So what did
 * not change stays exactly as it was, and a block that did not change takes no room.
 * Batchnorm's statistics go as they are. A delta's arrays belong to the arena of the model that it
 * was made for.
 */
#ifndef DIST_DELTA_H
#define DIST_DELTA_H

#include "model/model.h"
#include "tensor/sink.h"
#include "tensor/source.h"

enum code_width { FOUR_BITS, TWO_BITS };
#define CODE_WIDTH_CHOICES "4|2"

struct delta {
    enum code_width width;
    size_t members, stride, trained; /* the last two in weights a member */
    float *scales, *statistics;
    uint8_t *codes;
    size_t code_bytes;
};

int delta_create(struct delta *delta, struct model *model, enum code_width width);

/* Arrays of weights are laid out as the model's. This takes the statistics of `to`. */
int delta_encode(struct delta *delta, const float *from, const float *to);
/* To the trained weights alone, and of those to one of `parts`, which threads may do at once. */
void delta_add(const struct delta *delta, float *weights, float gain, size_t part, size_t parts);
/* Moves a worker's `own` weights by as much of `merged` as it had not `sent` itself. */
void delta_adopt(const struct delta *merged, const struct delta *sent, float *own);

static inline float *delta_statistics(const struct delta *delta, size_t member)
{
    return delta->statistics + member * (delta->stride - delta->trained);
}

/* The records of a stream that has been begun, and its end. */
int delta_write(const struct delta *delta, struct sink *sink);
int delta_read(struct delta *delta, struct source *source);

#endif
