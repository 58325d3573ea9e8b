#include <string.h>

#include "base/claims.h"
#include "base/input.h"
#include "cmd/tool.h"
#include "lm/arpa.h"
#include "lm/study.h"

static int take_parameters(struct plan *plan, const char *weights, const char *discounts)
{
    bool linear = plan->smoothing.method == SMOOTHING_LINEAR;
    if (weights && !linear)
        return failure_as(STATUS_USAGE, "--weights needs --smoothing linear");
    if (discounts && linear)
        return failure_as(STATUS_USAGE, "--smoothing linear takes --weights, not --discounts");
    const char *text = linear ? weights : discounts;
    plan->parameters_given = text != NULL;
    return text ? smoothing_parse(&plan->smoothing, text) : 0;
}

static bool is_standard_input(const char *text)
{
    return text && (strcmp(text, "-") == 0 || strcmp(text, "/dev/stdin") == 0);
}

static bool is_text(const char *path, const char *text)
{
    return path && text && !is_standard_input(text) && is_same_file(text, path);
}

static int check_files(const struct plan *plan, const char *arpa, const char *path)
{
    if (!plan->test && !arpa)
        return failure_as(STATUS_USAGE, "give a TEST after TRAIN, or --arpa FILE; try --help");
    if (output_probe(path, OUTPUT_TEXT) < 0)
        return -1;
    const char *texts[] = {plan->train, plan->valid, plan->test};
    size_t piped = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i] && claims_check_input(texts[i]) < 0)
            return failure_in("%s", input_name(texts[i]));
        if (is_text(path, texts[i]))
            return failure_as(STATUS_USAGE, "%s: is an input, and would be overwritten", texts[i]);
        piped += is_standard_input(texts[i]);
    }
    if (piped > 1)
        return failure_as(STATUS_USAGE, "standard input cannot hold two texts; name a file");
    if (is_text(plan->valid, plan->train))
        warning("%s: tuning on the training text takes all smoothing away", plan->valid);
    else if (is_text(plan->valid, plan->test))
        warning("%s: tuning on the test text flatters its perplexity", plan->valid);
    return 0;
}

static int run(const struct plan *plan, const char *arpa_path, const char *path)
{
    struct output arpa = {0}, output;
    struct study study = {0};
    int result = output_open(&output, path, OUTPUT_TEXT);
    if (result == 0 && arpa_path)
        result = output_open(&arpa, arpa_path, OUTPUT_TEXT);
    if (result == 0)
        result = study_make(&study, plan);
    if (result == 0 && arpa_path)
        result = arpa_write(&arpa, &study.vocabulary, &study.counts, &study.smoothing);
    result = output_finish(&arpa, result);
    if (result == 0)
        study_report(output.stream, &study);
    study_free(&study);
    return output_finish(&output, result);
}

int main(int argc, char **argv)
{
    const char *path = NULL, *arpa = NULL, *weights = NULL, *discounts = NULL;
    int method = SMOOTHING_KNESER_NEY;
    struct plan plan = {.smoothing.order = 3, .tuning.seed = 1};
    const struct option_entry options[] = {
        {"order", "N", "the words in the longest n-gram (3)", .whole = &plan.smoothing.order,
         .least = 1, .most = MOST_ORDER},
        {"smoothing", SMOOTHING_CHOICES, "how counts become probabilities (kneser-ney)",
         .choice = &method},
        {"weights", "W,...", "for linear, from unigrams up", .text = &weights},
        {"discounts", "D,...", "from unigrams up; for kneser-ney each is D1:D2:D3",
         .text = &discounts},
        {"tune", "VALID", "find the weights or discounts that suit this text", .text = &plan.valid},
        {"evaluations", "N", "that --tune makes (100 for each parameter)",
         .whole = &plan.tuning.evaluations, .least = 1, .most = 1e9},
        {"seed", "N", "for --tune (1)", .whole = &plan.tuning.seed, .most = MOST_SEED},
        {"arpa", "FILE", "write the model to FILE; TEST may then be left out", .text = &arpa,
         .writes = WRITES_OUTPUT},
        THREADS_OPTION(&plan.tuning.threads),
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-lm",
        .operands = "TRAIN TEST",
        .summary = "Make an n-gram language model of one text, and give the perplexity of another.",
        .example = "nn-lm --tune valid.txt --arpa model.arpa train.txt test.txt",
        .options = options,
        .least_operands = 1,
        .most_operands = 2,
    };
    struct operands files = tool_start(&command, argc, argv);
    plan.train = files.word[0];
    plan.test = files.count > 1 ? files.word[1] : NULL;
    plan.smoothing.method = method;
    if (plan.tuning.evaluations && !plan.valid)
        return tool_finish(failure_as(STATUS_USAGE, "--evaluations needs --tune"));
    if (take_parameters(&plan, weights, discounts) < 0 || check_files(&plan, arpa, path) < 0)
        return tool_finish(-1);
    return tool_finish(run(&plan, arpa, path));
}
