#include "cmd/tool.h"
#include "eval/describe.h"

int main(int argc, char **argv)
{
    const char *path = NULL;
    bool classes = false;
    const struct option_entry options[] = {
        {"classes", NULL, "add a line for each class, with its rows", .flag = &classes},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-info",
        .operands = "[FILE]...",
        .summary = "Check every byte of a data set or model, and describe it.",
        .example = "nn-info train.nnt | awk '$1 == \"rows\" { print $2 }'",
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);

    struct output output;
    int result = output_open(&output, path, OUTPUT_TEXT);
    if (result == 0 && files.count == 0)
        result = describe_file(output.stream, "-", false, classes);
    for (size_t i = 0; result == 0 && i < files.count; i++)
        result = describe_file(output.stream, files.word[i], files.count > 1, classes);
    return tool_finish(output_finish(&output, result));
}
