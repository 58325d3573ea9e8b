/*
 * From the words of nn-init(1) to a model's graph, and back. The model owns all that is made.
 */
#ifndef MODEL_GRAPH_H
#define MODEL_GRAPH_H

#include "model/model.h"

/* Gives an empty model its layers, from words such as "dense:64". A text may hold several. */
int graph_parse(struct model *model, const char *const *texts, size_t count);
/* Puts embed first, unless it is there, and in the place of norm if that is. */
int graph_add_embed(struct model *model);
/* Once the model has its schema and classes: gives each layer its values, with their shapes. */
int graph_connect(struct model *model);
/* The words, with spaces between them. The caller frees the text. */
char *graph_text(const struct model *model);

#endif
