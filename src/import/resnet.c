/*
 * The residual networks of He et al. (2016), from tensors named as torchvision and timm name them.
 */
#include "import/import.h"
#include "import/safetensors.h"

enum { STAGES = 4, FIRST_WIDTH = 64, EXPANSION = 4, USUAL_SIDE = 224 };

static const struct design {
    const char *name;
    size_t blocks[STAGES];
    bool bottleneck;
} designs[] = {
    [RESNET18] = {"resnet18", {2, 2, 2, 2}, false},
    [RESNET34] = {"resnet34", {3, 4, 6, 3}, false},
    [RESNET50] = {"resnet50", {3, 4, 6, 3}, true},
};

struct resnet {
    const struct design *design;
    struct safetensors file;
    struct builder builder;
    struct short_text block; /* what the names of the present one begin with */
};

static int give(struct resnet *net, struct operation *operation, size_t which, const char *module,
                const char *name)
{
    char whole[2 * sizeof net->block.text];
    struct foreign tensor;
    snprintf(whole, sizeof whole, "%s%s.%s", net->block.text, module, name);
    if (!operation || safetensors_take(&net->file, whole, &tensor) < 0)
        return -1;
    return builder_give(&net->builder, operation, which, &tensor);
}

struct unit {
    const char *conv, *batchnorm;
    size_t filters, side, stride;
};

static struct operation *add_unit(struct resnet *net, struct operation *last, struct unit unit)
{
    static const char *const names[] = {"weight", "bias", "running_mean", "running_var"};
    last = builder_apply(&net->builder, last, "conv:%zu:%zu:stride=%zu", unit.filters, unit.side,
                         unit.stride);
    if (give(net, last, WEIGHT, unit.conv, "weight") < 0)
        return NULL;
    last = builder_apply(&net->builder, last, "batchnorm");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (give(net, last, i, unit.batchnorm, names[i]) < 0)
            return NULL;
    return last;
}

static struct operation *add_block(struct resnet *net, struct operation *input, size_t width,
                                   size_t stride)
{
    bool bottleneck = net->design->bottleneck;
    const struct unit basic[] = {{"conv1", "bn1", width, 3, stride}, {"conv2", "bn2", width, 3, 1}};
    const struct unit narrowed[] = {{"conv1", "bn1", width, 1, 1},
                                    {"conv2", "bn2", width, 3, stride},
                                    {"conv3", "bn3", EXPANSION * width, 1, 1}};
    struct operation *path = input, *shortcut = input;
    for (size_t i = 0; i < (bottleneck ? COUNT_OF(narrowed) : COUNT_OF(basic)); i++)
        path = add_unit(net, i ? builder_apply(&net->builder, path, "relu") : path,
                        bottleneck ? narrowed[i] : basic[i]);
    if (path && (stride > 1 || !shape_equal(&path->output.shape, &input->output.shape)))
        shortcut = add_unit(
            net, input,
            (struct unit){"downsample.0", "downsample.1", path->output.shape.axis[2], 1, stride});
    return builder_apply(&net->builder, builder_add(&net->builder, path, shortcut), "relu");
}

static struct operation *add_layers(struct resnet *net)
{
    struct builder *builder = &net->builder;
    struct operation *last =
        add_unit(net, builder->operations, (struct unit){"conv1", "bn1", FIRST_WIDTH, 7, 2});
    last = builder_apply(builder, builder_apply(builder, last, "relu"), "maxpool:3:stride=2:pad=1");
    for (size_t stage = 0; stage < STAGES; stage++) {
        for (size_t block = 0; block < net->design->blocks[stage]; block++) {
            snprintf(net->block.text, sizeof net->block.text, "layer%zu.%zu.", stage + 1, block);
            last = add_block(net, last, FIRST_WIDTH << stage, stage && !block ? 2 : 1);
        }
    }
    *net->block.text = '\0';
    struct foreign bias;
    if (!last || safetensors_take(&net->file, "fc.bias", &bias) < 0)
        return NULL;
    last = builder_apply(builder, builder_apply(builder, last, "avgpool"), "dense:%zu",
                         foreign_count(&bias));
    return give(net, last, WEIGHT, "fc", "weight") < 0 || give(net, last, BIAS, "fc", "bias") < 0
               ? NULL
               : last;
}

static int build(struct resnet *net, struct model *model, const struct import_options *options)
{
    model->schema.shape = (struct shape){3, {options->height, options->width, 3}};
    if (import_begin(&net->builder, model, options) < 0)
        return -1;
    struct operation *last = add_layers(net);
    const char *extra = last ? safetensors_left_over(&net->file) : NULL;
    if (extra)
        failure("has the tensor '%s' besides", extra);
    if (!last || extra)
        return failure_in("as a %s", net->design->name);
    return import_end(&net->builder, last, false, options);
}

/* What is not given is as for ImageNet. */
int import_resnet(struct model *model, struct slice file, const struct import_options *options)
{
    struct import_options own = *options;
    if (!options->colours)
        own = (struct import_options){
            .colours = 3, .mean = {0.485, 0.456, 0.406}, .scale = {0.229, 0.224, 0.225}};
    own.classes = options->classes;
    own.targets = options->targets;
    own.width = options->width ? options->width : USUAL_SIDE;
    own.height = options->height ? options->height : USUAL_SIDE;
    own.fit = options->fit ? options->fit : "crop";
    struct resnet net = {.design = &designs[options->architecture]};
    int result = safetensors_open(&net.file, file) < 0 ? -1 : build(&net, model, &own);
    safetensors_close(&net.file);
    return result;
}
