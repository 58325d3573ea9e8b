/*
 * nn-init auto: layers and training options, by rules on the kind and size of the data.
 *
 * Each function is given a model's schema, classes and encoder, and gives it layers and the
 * trainer's defaults.
 */
#ifndef MODEL_AUTO_H
#define MODEL_AUTO_H

#include <string.h>

#include "model/graph.h"
#include "model/inherit.h"
#include "model/sequence-stats.h"

int auto_for_table(struct model *model, uint64_t rows);
/* `mirrors` says that a mirror image has the same answer. */
int auto_for_images(struct model *model, uint64_t rows, bool mirrors);
int auto_for_sequences(struct model *model, const struct sequence_stats *stats);
/* nn-init --from: only the trainer's defaults, for a model that has been laid out. */
int auto_for_tuning(struct model *model, const struct heir *heir, uint64_t rows, bool mirrors);

/* For those. */

struct words {
    char text[2048];
};

#define SAY(words, ...)                                                                          \
    snprintf((words)->text + strlen((words)->text), sizeof(words)->text - strlen((words)->text), \
             __VA_ARGS__)

static inline int adopt_layers(struct model *model, const struct words *words)
{
    return graph_parse(model, (const char *[]){words->text}, 1);
}

static inline int adopt_training(struct model *model, const struct words *words)
{
    model->training = arena_copy(&model->arena, words->text, strlen(words->text) + 1);
    return model->training ? 0 : -1;
}

#endif
