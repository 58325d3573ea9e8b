/*
 * nn-init auto: layers and training options, by rules on the kind and size of the data.
 *
 * Each function is given a model's schema, classes and encoder, and gives it layers and the
 * trainer's defaults.
 */
#ifndef MODEL_AUTO_H
#define MODEL_AUTO_H

#include "model/model.h"

int auto_for_table(struct model *model, uint64_t rows);
/* `mirrors` says that a mirror image has the same answer. */
int auto_for_images(struct model *model, uint64_t rows, bool mirrors);

#endif
