#include <string.h>

#include "cmd/tool.h"
#include "export/export.h"
#include "model/store.h"

enum format { ONNX, SAFETENSORS };

int main(int argc, char **argv)
{
    const char *path = NULL;
    int format = ONNX;
    bool format_given = false;
    const struct option_entry options[] = {
        {"format", "onnx|safetensors", "a whole graph, or the tensors alone", .choice = &format,
         .given = &format_given},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-export",
        .operands = "MODEL",
        .summary = "Write a model in a form that other programs read.",
        .example = "nn-export --format onnx model.nnt > model.onnx",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    const char *file = tool_start(&command, argc, argv).word[0];
    if (!format_given)
        return tool_finish(failure_as(STATUS_USAGE, "give --format onnx or --format safetensors"));

    struct output output;
    struct model model = {0};
    int result = output_open(&output, path, OUTPUT_BINARY);
    if (result == 0)
        result = model_load(&model, file);
    if (result == 0 &&
        (format == ONNX ? export_onnx : export_safetensors)(&model, output.stream) < 0)
        result = failure_in("%s", strcmp(file, "-") == 0 ? "standard input" : file);
    model_free(&model);
    return tool_finish(output_finish(&output, result));
}
