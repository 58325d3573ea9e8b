/*
 * A model as a tensor stream. nnt(5) is the specification.
 *
 * The caller frees a model that it has read, even on failure. Errors name the file.
 */
#ifndef MODEL_STORE_H
#define MODEL_STORE_H

#include "base/output.h"
#include "model/model.h"
#include "tensor/source.h"

/* A file that holds one model and nothing else. */
int model_load(struct model *model, const char *path);
/* As output_open() takes `path`. */
int model_save(const struct model *model, const char *path);

/* One stream among others. Neither lets a weight pass that is not finite. */
int model_read(struct model *model, struct source *source);
int model_write(const struct model *model, struct output *output);

#endif
