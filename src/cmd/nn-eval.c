#include "cmd/tool.h"
#include "eval/tally.h"
#include "model/store.h"

static int evaluate(struct model *model, struct reader *reader, size_t threads, struct meta *report)
{
    struct inference inference;
    struct tally tally = {0};
    int result = inference_open(&inference, &cpu_backend, model, reader, threads);
    if (result == 0)
        result = tally_data(&tally, &inference);
    if (result == 0)
        tally_report(&tally, report);
    tally_free(&tally);
    inference_close(&inference);
    return result == 0 && report->failed ? failure("out of memory") : result;
}

int main(int argc, char **argv)
{
    const char *path = NULL;
    size_t threads = 0;
    const struct option_entry options[] = {
        THREADS_OPTION(&threads),
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-eval",
        .operands = "MODEL [DATA]...",
        .summary = "Score a model on data that has labels or targets.",
        .example = "nn-eval model.nnt test.nnt",
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);

    struct output output;
    struct model model = {0};
    struct reader reader = {0};
    struct meta report = {0};
    int result = output_open(&output, path, OUTPUT_TEXT);
    if (result == 0)
        result = model_load(&model, files.word[0]);
    if (result == 0)
        result = reader_open(&reader, files.word + 1, files.count - 1, SOURCE_ONCE);
    if (result == 0)
        result = evaluate(&model, &reader, threads, &report);
    for (size_t i = 0; result == 0 && i < report.keys.count; i++)
        fprintf(output.stream, "%s\t%s\n", report.keys.name[i], report.values[i]);
    meta_free(&report);
    reader_close(&reader);
    model_free(&model);
    return tool_finish(output_finish(&output, result));
}
