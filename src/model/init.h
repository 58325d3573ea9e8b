/*
 * Makes a model for a data set: its classes, its normalisation, and its first weights.
 */
#ifndef MODEL_INIT_H
#define MODEL_INIT_H

#include "model/inherit.h"
#include "tensor/reader.h"

/*
 * `model` has its layers and nothing else; or not even those, to have them chosen. Reads the data
 * to its end, in memory that grows only with its categories. `heir` may be NULL.
 */
int model_init(struct model *model, struct reader *reader, uint64_t seed, const struct heir *heir);
/* But for the matrices of the first layers, which are `inherited`. */
void model_draw_weights(struct model *model, uint64_t seed, size_t inherited);

#endif
