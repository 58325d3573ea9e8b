#include "cmd/mains.h"
#include "cmd/tool.h"
#include "eval/predict.h"
#include "model/cuts.h"

static int cut_at(const struct model *model, const char *layer, struct model *view)
{
    struct layer_range range;
    if (layer_range_parse(model, layer, &range) < 0 || model_up_to(model, range.last, view) < 0)
        return failure_in("--layer");
    return 0;
}

int predictor_main(const struct variant *variant, int argc, char **argv)
{
    const char *path = NULL, *layer = NULL;
    bool labels = false, probabilities = false, per_item = false, log_likelihood = false;
    struct inference_settings settings = USUAL_INFERENCE;
    const struct option_entry options[] = {
        {"labels", NULL, "write text: item, class, probability (or item, values)", .flag = &labels},
        {"probabilities", NULL, "write text: a header, then item and a column a class (or target)",
         .flag = &probabilities},
        {"per-item", NULL, "write text with a line for each item, and not each row",
         .flag = &per_item},
        {"log-likelihood", NULL, "write log posteriors less log priors", .flag = &log_likelihood},
        {"layer", "body|N", "write that layer's outputs; body is the last dense's inputs",
         .text = &layer},
        INFERENCE_OPTIONS(&settings),
        THREADS_OPTION(&settings.threads),
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = variant->name,
        .operands = "MODEL [DATA]...",
        .summary = variant->summary,
        .example = variant->example,
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);
    bool text = labels || probabilities || per_item;
    enum prediction_text form = probabilities ? TEXT_PROBABILITIES : TEXT_LABELS;
    if (text && log_likelihood)
        return tool_finish(failure_as(
            STATUS_USAGE, "--log-likelihood makes a tensor, not --labels or --probabilities"));
    if (layer && (text || log_likelihood))
        return tool_finish(failure_as(
            STATUS_USAGE, "--layer makes a tensor of its own; nn-dump turns that into text"));
    if (labels && probabilities)
        return tool_finish(failure_as(STATUS_USAGE, "give --labels or --probabilities, not both"));

    struct output output;
    struct model model = {0}, view;
    struct reader reader = {0};
    struct inference inference = {0};
    int result = output_open(&output, path, text ? OUTPUT_TEXT : OUTPUT_BINARY);
    if (result == 0)
        result = inference_load_model(&model, files.word[0], variant->table);
    if (result == 0 && layer)
        result = cut_at(&model, layer, &view);
    if (result == 0)
        result = reader_open(&reader, files.word + 1, files.count - 1, SOURCE_ONCE);
    if (result == 0)
        result =
            inference_open(&inference, variant->table, layer ? &view : &model, &reader, settings);
    if (result == 0)
        result = text ? predict_text(&inference, &output, form, per_item)
                      : predict_tensor(&inference, &output,
                                       layer            ? TENSOR_EMBEDDINGS
                                       : log_likelihood ? TENSOR_LOG_LIKELIHOODS
                                                        : TENSOR_PREDICTIONS);
    inference_close(&inference);
    reader_close(&reader);
    model_free(&model);
    return tool_finish(output_finish(&output, result));
}
