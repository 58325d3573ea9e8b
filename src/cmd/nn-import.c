#include <string.h>

#include "cmd/tool.h"
#include "import/import.h"
#include "model/store.h"

static int parse_size(const char *text, struct import_options *import)
{
    struct shape size;
    if (!shape_parse(text, &size) || size.rank != 2)
        return failure_as(STATUS_USAGE, "--size: '%s' is not WxH, such as 224x224", text);
    import->width = size.axis[0];
    import->height = size.axis[1];
    return 0;
}

/* One number stands for all three. Returns how many there were. */
static int parse_colours(const char *option, const char *text, double least, double *values)
{
    struct short_text copy;
    size_t count = 0;
    bool sound = (size_t)snprintf(copy.text, sizeof copy.text, "%s", text) < sizeof copy.text;
    for (char *rest = copy.text, *word; sound && (word = strsep(&rest, ",")); count++)
        sound = count < 3 && parse_real(word, &values[count]) && values[count] >= least &&
                values[count] <= 1;
    if (!sound || count == 2)
        return failure_as(STATUS_USAGE,
                          "--%s: '%s' is not one number or three, for pixels from 0 to 1", option,
                          text);
    if (count == 1)
        values[1] = values[2] = values[0];
    return (int)count;
}

static int parse_scaling(const char *mean, const char *scale, struct import_options *import)
{
    if (!mean || !scale)
        return mean || scale ? failure_as(STATUS_USAGE, "--mean and --scale go together") : 0;
    int means = parse_colours("mean", mean, 0, import->mean);
    int scales = means < 0 ? -1 : parse_colours("scale", scale, 1e-6, import->scale);
    import->colours = means > scales ? means : scales;
    return scales < 0 ? -1 : 0;
}

int main(int argc, char **argv)
{
    static const char *const fits[] = {"stretch", "crop", "pad"};
    struct import_options import = {.architecture = FROM_ONNX};
    const char *path = NULL, *size = NULL, *mean = NULL, *scale = NULL;
    int fit = -1;
    const struct option_entry options[] = {
        {"architecture", ARCHITECTURE_CHOICES, "of a file in safetensors",
         .choice = &import.architecture},
        {"classes", "FILE", "the outputs' names, a line each (their numbers)",
         .text = &import.classes},
        {"targets", NULL, "the outputs are numbers, and get no softmax", .flag = &import.targets},
        {"size", "WxH", "of the pictures (the graph's, or 224x224)", .text = &size},
        {"fit", "stretch|crop|pad", "a picture of other proportions (ONNX: stretch)",
         .choice = &fit},
        {"mean", "R,G,B", "taken from pixels that run from 0 to 1", .text = &mean},
        {"scale", "R,G,B", "that they are then divided by", .text = &scale},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-import",
        .operands = "FILE",
        .summary = "Make a model of an ONNX graph, or of a known architecture's safetensors.",
        .example = "nn-import --architecture resnet18 model.safetensors > resnet.nnt",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    const char *file = tool_start(&command, argc, argv).word[0];
    import.fit = fit < 0 ? NULL : fits[fit];
    if (import.classes && import.targets)
        return tool_finish(failure_as(STATUS_USAGE, "give --classes or --targets, not both"));

    struct model model = {0};
    int result = -1;
    if ((!size || parse_size(size, &import) == 0) && parse_scaling(mean, scale, &import) == 0 &&
        output_probe(path, OUTPUT_BINARY) == 0 && import_file(&model, file, &import) == 0)
        result = model_save(&model, path);
    model_free(&model);
    return tool_finish(result);
}
