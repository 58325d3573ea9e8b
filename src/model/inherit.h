/*
 * nn-init --from: a new model that begins as an old one does, grown by the data's new classes and
 * categories. model_init() calls these in turn. The heir borrows the old model.
 */
#ifndef MODEL_INHERIT_H
#define MODEL_INHERIT_H

#include "model/model.h"

struct heir {
    const struct model *old;
    size_t kept;       /* of its layers */
    bool same_answers; /* no new layer has weights, so the outputs mean what they did */
};

/*
 * Gives an empty model the old one's layers but for the last `dropped`, and then those of `words`.
 */
int inherit_layers(struct heir *heir, struct model *model, size_t dropped, const char *const *words,
                   size_t count);
/*
 * Once the model has the data's schema, classes, categories and encoder, and before it is laid out.
 */
int inherit_names(const struct heir *heir, struct model *model);
/* Once it has first weights of its own. */
void inherit_weights(const struct heir *heir, struct model *model);

#endif
