#include "cmd/tool.h"
#include "decode/decode.h"
#include "model/store.h"

struct given {
    bool penalty, prior_weight, bigram_weight, lm_weight, beam;
};

static int check(const struct decoding *settings, struct given given)
{
    if (settings->score && (settings->times || settings->align))
        return failure_as(STATUS_USAGE, "--%s and --score cannot both be written",
                          settings->align ? "align" : "times");
    if (given.bigram_weight && !settings->bigram)
        return failure_as(STATUS_USAGE, "--bigram-weight needs --bigram");
    if ((given.lm_weight || given.beam) && !settings->lm)
        return failure_as(STATUS_USAGE, "--%s needs --lm", given.beam ? "beam" : "lm-weight");
    if (settings->align && settings->lm)
        return failure_as(STATUS_USAGE, "--align knows the words, and has no use for --lm");
    return 0;
}

static int decode(struct decoding *settings, struct given given, struct inference *inference,
                  struct output *output)
{
    if (!schema_has_transcripts(&inference->model->schema)) {
        if (settings->lm || settings->align)
            return failure_as(STATUS_USAGE, "--lm and --align need a model that ends in ctc");
        if (!given.penalty) /* a bigram already charges for each phone, and too much */
            settings->penalty = settings->bigram ? -3 : 3;
        return decode_states(settings, inference, output);
    }
    if (settings->bigram || given.prior_weight || (given.penalty && !settings->lm))
        return failure_as(
            STATUS_USAGE,
            "a ctc model takes no --bigram or --prior-weight, and --penalty only with --lm");
    return decode_ctc(settings, inference, output);
}

int main(int argc, char **argv)
{
    const char *path = NULL;
    struct decoding settings = {
        .prior_weight = 0.25, .bigram_weight = 3, .lm_weight = 1, .beam = 64};
    struct given given = {0};
    size_t threads = 0;
    const struct option_entry options[] = {
        {"times", NULL, "write a line a word or phone: item, start, end, text",
         .flag = &settings.times},
        {"align", NULL, "the same, for the words of the data's transcripts",
         .flag = &settings.align},
        {"textgrid", "DIR", "also write the times there, for Praat: a file an item",
         .text = &settings.textgrid},
        {"score", NULL, "write error rates against the transcripts or labels",
         .flag = &settings.score},
        {"lm", "ARPA", "keep to the words of this language model", .text = &settings.lm},
        {"lm-weight", "W", "of the language model against the sound (1)",
         .real = &settings.lm_weight, .most = 1e3, .given = &given.lm_weight},
        {"beam", "N", "hypotheses to keep (64)", .whole = &settings.beam, .least = 1,
         .most = MOST_BEAM, .given = &given.beam},
        {"penalty", "P", "the cost of a word (0) or phone (3; with --bigram, -3)",
         .real = &settings.penalty, .least = -1e6, .most = 1e6, .given = &given.penalty},
        {"prior-weight", "W", "divide by the class priors to this power (0.25)",
         .real = &settings.prior_weight, .most = 1e6, .given = &given.prior_weight},
        {"bigram", "DATA", "favour the pairs of phones in DATA's labels", .text = &settings.bigram},
        {"bigram-weight", "W", "of the bigram against the frames (3)",
         .real = &settings.bigram_weight, .most = 1e6, .given = &given.bigram_weight},
        {"ignore", "WORD", "leave this word or phone out; may be repeated",
         .list = &settings.ignore},
        {"frame-shift", "MS", "for --times, where the model does not say",
         .real = &settings.frame_shift, .least = 1e-3, .most = 1e9},
        THREADS_OPTION(&threads),
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-decode",
        .operands = "MODEL [DATA]...",
        .summary = "Recognise the words or phones in each recording.",
        .example = "nn-prep audio --like model.nnt talk.wav | nn-decode --lm words.arpa model.nnt",
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);

    struct output output = {0};
    struct model model = {0};
    struct reader reader = {0};
    struct inference inference = {0};
    int result = check(&settings, given);
    if (result == 0)
        result = output_open(&output, path, OUTPUT_TEXT);
    if (result == 0)
        result = model_load(&model, files.word[0]);
    if (result == 0)
        result = reader_open(&reader, files.word + 1, files.count - 1, SOURCE_ONCE);
    if (result == 0)
        result = inference_open(&inference, &cpu_backend, &model, &reader,
                                (struct inference_settings){threads, 1, PRECISION_FP32});
    if (result == 0)
        result = decode(&settings, given, &inference, &output);
    inference_close(&inference);
    reader_close(&reader);
    model_free(&model);
    return tool_finish(output_finish(&output, result));
}
