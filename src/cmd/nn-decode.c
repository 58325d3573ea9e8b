#include "cmd/tool.h"
#include "eval/decode.h"
#include "model/store.h"

static int check(const struct decoding *settings, bool weight_given)
{
    if (settings->times && settings->score)
        return failure_as(STATUS_USAGE, "--times and --score cannot both be written");
    if (weight_given && !settings->bigram)
        return failure_as(STATUS_USAGE, "--bigram-weight needs --bigram");
    return 0;
}

int main(int argc, char **argv)
{
    const char *path = NULL;
    struct decoding settings = {.penalty = 3, .prior_weight = 0.25, .bigram_weight = 3};
    bool penalty_given = false, weight_given = false;
    size_t threads = 0;
    const struct option_entry options[] = {
        {"times", NULL, "write a line a phone: item, start, end, phone", .flag = &settings.times},
        {"score", NULL, "write the phone error rate against the labels", .flag = &settings.score},
        {"penalty", "P", "the cost of each phone (3; with --bigram, -3)", .real = &settings.penalty,
         .least = -1e6, .most = 1e6, .given = &penalty_given},
        {"prior-weight", "W", "divide by the class priors to this power (0.25)",
         .real = &settings.prior_weight, .most = 1e6},
        {"bigram", "DATA", "favour the pairs of phones in DATA's labels", .text = &settings.bigram},
        {"bigram-weight", "W", "of the bigram against the frames (3)",
         .real = &settings.bigram_weight, .most = 1e6, .given = &weight_given},
        {"ignore", "PHONE", "leave PHONE out; may be repeated", .list = &settings.ignore},
        {"frame-shift", "MS", "for --times, where the model does not say",
         .real = &settings.frame_shift, .least = 1e-3, .most = 1e9},
        THREADS_OPTION(&threads),
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-decode",
        .operands = "MODEL [DATA]...",
        .summary = "Recognise the phones in each recording.",
        .example = "nn-prep audio --like model.nnt talk.wav | nn-decode --times model.nnt",
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);
    if (settings.bigram && !penalty_given)
        settings.penalty = -3; /* the bigram already charges for each phone, and too much */

    struct output output = {0};
    struct model model = {0};
    struct reader reader = {0};
    struct inference inference = {0};
    int result = check(&settings, weight_given);
    if (result == 0)
        result = output_open(&output, path, OUTPUT_TEXT);
    if (result == 0)
        result = model_load(&model, files.word[0]);
    if (result == 0)
        result = reader_open(&reader, files.word + 1, files.count - 1, SOURCE_ONCE);
    if (result == 0)
        result = inference_open(&inference, &cpu_backend, &model, &reader, threads, 1);
    if (result == 0)
        result = decode(&settings, &inference, &output);
    inference_close(&inference);
    reader_close(&reader);
    model_free(&model);
    return tool_finish(output_finish(&output, result));
}
