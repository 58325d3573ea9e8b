/*
 * nn-init auto: layers and training options, by rules on the data's size and columns.
 */
#ifndef MODEL_AUTO_H
#define MODEL_AUTO_H

#include "model/model.h"

/* Whether there are rules for such data. If not, it fails. */
int auto_check(const struct schema *schema);
/* Given a model's schema, classes and encoder: gives it layers, and the trainer's defaults. */
int auto_choose(struct model *model, uint64_t rows);

#endif
