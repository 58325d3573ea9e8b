#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "export/export.h"

static int put_layers(FILE *stream, const struct model *model)
{
    for (size_t i = 0; i < model->layer_count; i++)
        fprintf(stream, "%s%s", i ? " " : "", layer_text(&model->layers[i]).text);
    return 0;
}

static int put_classes(FILE *stream, const struct model *model)
{
    return json_put_strings(stream, model->classes.name, model->classes.count);
}

static int set_text(struct meta *meta, const char *key, const struct model *model,
                    int (*put)(FILE *stream, const struct model *model))
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return failure("out of memory");
    int result = put(stream, model);
    if (fclose(stream) != 0)
        result = failure("out of memory");
    if (result == 0)
        result = meta_set(meta, key, "%s", text);
    free(text);
    return result;
}

int export_describe(const struct model *model, struct meta *meta)
{
    if (set_text(meta, "layers", model, put_layers) < 0 ||
        (model->classes.count && set_text(meta, "classes", model, put_classes) < 0))
        return -1;
    meta_set(meta, "hash", "%" PRIu64, model_hash(model));
    schema_format(&model->schema, meta);
    for (size_t i = 0; i < meta->keys.count && !meta->failed; i++)
        if (utf8_check(meta->keys.name[i]) < 0 || utf8_check(meta->values[i]) < 0)
            return -1;
    return meta->failed ? failure("out of memory") : 0;
}
