/*
 * The weights of a whiten layer: the principal components of the data's patches, each scaled to a
 * variance of one. The sample is borrowed.
 */
#ifndef MODEL_WHITENING_H
#define MODEL_WHITENING_H

#include "model/model.h"
#include "tensor/sample.h"

/* Starts a sample of enough images. */
int whitening_start(struct row_sample *images, const struct schema *schema);
/* Once the model's norm layer is fitted. It does nothing where there is no whiten layer. */
int whitening_fit(struct model *model, const struct row_sample *images);

#endif
