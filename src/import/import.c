#include "import/import.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input.h"

int import_begin(struct builder *builder, struct model *model, const struct import_options *options)
{
    struct schema *schema = &model->schema;
    if (builder_start(builder, model) < 0)
        return -1;
    if ((options->fit || options->colours) && schema->shape.rank != 3)
        return failure("takes rows of the shape %s, but --fit, --mean and --scale are for pictures",
                       shape_text(&schema->shape).text);
    if (options->fit && strcmp(options->fit, "stretch") != 0 &&
        meta_set(&schema->settings, "feature.fit", "%s", options->fit) < 0)
        return -1;
    if (!options->colours)
        return 0;
    if (options->colours > 1 && options->colours != schema->shape.axis[2])
        return failure("takes %zu channels, but --mean and --scale are for %zu",
                       schema->shape.axis[2], options->colours);
    struct scaling *inputs = builder_inputs(builder);
    for (size_t i = 0; inputs && i < inputs->count; i++) {
        inputs->mean[i] = UINT8_MAX * options->mean[i % options->colours];
        inputs->scale[i] = UINT8_MAX * options->scale[i % options->colours];
    }
    schema->type = DTYPE_U8;
    return inputs ? 0 : -1;
}

/* ImageNet has two cranes, a bird and a machine. */
static int add_class(struct names *classes, const char *name)
{
    char numbered[ERROR_SIZE];
    snprintf(numbered, sizeof numbered, "%.1000s (%zu)", name, classes->count);
    if (names_find(classes, name) >= 0)
        warning("the class '%s' comes again, and is named '%s' there", name, numbered);
    return names_add(classes, names_find(classes, name) < 0 ? name : numbered) < 0 ? -1 : 0;
}

static int read_classes(struct names *classes, const char *path, size_t outputs)
{
    struct input input;
    char *line;
    int result = input_open(&input, path, INPUT_ONCE);
    while (result == 0 && (result = input_line(&input, &line)) > 0)
        result = *trim(line) ? add_class(classes, trim(line)) : 0;
    input_close(&input);
    if (result == 0 && classes->count != outputs)
        result = failure("names %zu classes, a line each, but the model has %zu outputs",
                         classes->count, outputs);
    return result < 0 ? failure_in("%s", input_name(path)) : 0;
}

static int settle_answers(struct model *model, size_t outputs, bool classes, const char *path)
{
    struct schema *schema = &model->schema;
    if (outputs > MOST_CLASSES)
        return failure("has %zu outputs, past the limit of %d", outputs, MOST_CLASSES);
    schema->answers = path ? ANSWERS_CLASSES : classes ? ANSWERS_NUMBERS : ANSWERS_TARGETS;
    schema->target_count = schema->answers == ANSWERS_TARGETS ? outputs : 0;
    names_free(&model->classes);
    for (size_t i = 0; schema->answers == ANSWERS_NUMBERS && i < outputs; i++)
        if (names_add(&model->classes, double_text((double)i).text) < 0)
            return -1;
    return path ? read_classes(&model->classes, path, outputs) : 0;
}

/* Most classifiers end at their logits, so those get a softmax. */
int import_end(struct builder *builder, struct operation *last, bool has_softmax,
               const struct import_options *options)
{
    struct model *model = builder->model;
    size_t outputs = shape_size(&last->output.shape);
    bool known = model->schema.answers != ANSWERS_NONE,
         squashed = isfinite(last->output.bounds.most) && last->output.bounds.most > 0;
    bool logits =
        !known && !options->targets && !builder->targets.count && outputs > 1 && !squashed;
    if (has_softmax && (options->targets || builder->targets.count))
        return failure("ends in a softmax, so its outputs are classes and not targets");
    if ((!known || options->classes) &&
        settle_answers(model, outputs, has_softmax || logits, options->classes) < 0)
        return -1;
    if (builder->targets.count && builder->targets.count != model->schema.target_count)
        return failure("scales its outputs, so they are targets and not classes");
    return builder_finish(builder, last, has_softmax || logits);
}

static bool begins_with(struct slice file, const char *bytes)
{
    return file.size >= strlen(bytes) && memcmp(file.at, bytes, strlen(bytes)) == 0;
}

int import_bytes(struct model *model, struct slice file, const struct import_options *options)
{
    bool safetensors = file.size > sizeof(uint64_t) && file.at[sizeof(uint64_t)] == '{' &&
                       file.at[sizeof(uint64_t) - 1] == 0;
    *model = (struct model){.schema.type = DTYPE_F32};
    if (!safetensors && (begins_with(file, "PK\3\4") || begins_with(file, "\x80")))
        return failure(
            "is a pickle, which could run code, and is never read; save it as safetensors or ONNX");
    if (safetensors != (options->architecture != FROM_ONNX))
        return failure(safetensors
                           ? "is safetensors, which has no graph; name its --architecture"
                           : "is not safetensors, which --architecture is for; ONNX needs none");
    return (safetensors ? import_resnet : import_onnx)(model, file, options);
}

int import_file(struct model *model, const char *path, const struct import_options *options)
{
    bool piped;
    struct stat status = {0};
    int descriptor = open_seekable(path, &piped), result = descriptor < 0 ? -1 : 0;
    if (result == 0 &&
        (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0))
        result = failure("is empty, or no file");
    size_t size = (size_t)status.st_size;
    void *map = result < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (result == 0)
        result = map == MAP_FAILED ? failure_errno("cannot read")
                                   : import_bytes(model, (struct slice){map, size}, options);
    if (map != MAP_FAILED)
        munmap(map, size);
    if (descriptor >= 0)
        close(descriptor);
    return result < 0 ? failure_in("%s", input_name(path)) : 0;
}
