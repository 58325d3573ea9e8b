#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "export/export.h"
#include "model/graph.h"

static int set_layers(struct meta *meta, const struct model *model)
{
    char *text = graph_text(model);
    int result = text ? meta_set(meta, "layers", "%s", text) : -1;
    free(text);
    return result;
}

static int set_names(struct meta *meta, const char *key, const struct names *names)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return failure("out of memory");
    int result = json_put_strings(stream, names->name, names->count);
    if (fclose(stream) != 0)
        result = failure("out of memory");
    if (result == 0)
        result = meta_set(meta, key, "%s", text);
    free(text);
    return result;
}

int export_describe(const struct model *model, struct meta *meta)
{
    if (set_layers(meta, model) < 0 ||
        (model->classes.count && set_names(meta, "classes", &model->classes) < 0))
        return -1;
    if (model->categories.count && set_names(meta, "categories", &model->categories) < 0)
        return -1;
    meta_set(meta, "hash", "%" PRIu64, model_hash(model));
    schema_format(&model->schema, meta);
    for (size_t i = 0; i < meta->keys.count && !meta->failed; i++)
        if (utf8_check(meta->keys.name[i]) < 0 || utf8_check(meta->values[i]) < 0)
            return -1;
    return meta->failed ? failure("out of memory") : 0;
}
