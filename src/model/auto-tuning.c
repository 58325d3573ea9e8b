/* Options for a model that is trained already: a short run, at a rate that is reached gently. */
#include <string.h>

#include "model/auto.h"

/* A model that goes on with its old task is not given changes that it never had. */
static bool may_augment(const struct heir *heir, const char *option)
{
    return !heir->same_answers || (heir->old->training && strstr(heir->old->training, option));
}

int auto_for_tuning(struct model *model, const struct heir *heir, uint64_t rows, bool mirrors)
{
    struct words words = {""};
    if (model->encoder.field_count && heir->old->training) { /* which stop by themselves */
        SAY(&words, "%s", heir->old->training);
        return adopt_training(model, &words);
    }
    bool images = model_takes_images(model), items = model_takes_items(model);
    bool classes = model->classes.count;
    double batch = items ? 4096 : exp2(round(log2(fmin(fmax(sqrt((double)rows), 8), 256))));
    double epoch_steps = ceil((double)rows / batch);
    double epochs = fmin(fmax(ceil(300 / epoch_steps), 5), 40);
    SAY(&words, "--epochs %.0f --batch %.0f --rate 0.001 --warmup %.0f --decay 0.01", epochs, batch,
        ceil(epochs * epoch_steps / 10));
    if (images && classes && may_augment(heir, "--crop"))
        SAY(&words, " --crop 0.3");
    if (images && classes && mirrors && may_augment(heir, "--mirror"))
        SAY(&words, " --mirror random");
    if (items)
        SAY(&words, " --clip 1%s", classes && may_augment(heir, "--speed") ? " --speed 0.1" : "");
    return adopt_training(model, &words);
}
