/*
 * A model in other programs' formats. The caller owns everything, and a name that is not UTF-8 is
 * refused before anything is written.
 */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include "model/model.h"

/* A graph from rows as they are stored to what nn-predict gives. */
int export_onnx(const struct model *model, FILE *stream);
/* The tensors, named and laid out as in nnt(5). */
int export_safetensors(const struct model *model, FILE *stream);

/* What both formats say of the model in their metadata: its layers, classes and features. */
int export_describe(const struct model *model, struct meta *meta);

#endif
