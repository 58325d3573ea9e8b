#include "lm/study.h"

#include "base/error.h"
#include "base/text.h"
#include "lm/score.h"

/* Every text is read before any is counted, so that a bad one is refused at once. */
static int read_and_count(struct study *study, const struct plan *plan)
{
    struct sentences train;
    int result = sentences_read(&train, plan->train, &study->vocabulary, VOCABULARY_GROWS);
    if (result == 0 && plan->valid)
        result = sentences_read(&study->valid, plan->valid, &study->vocabulary, VOCABULARY_FIXED);
    if (result == 0 && plan->test)
        result = sentences_read(&study->test, plan->test, &study->vocabulary, VOCABULARY_FIXED);
    if (result == 0)
        result = counts_make(&study->counts, &train, study->vocabulary.count, plan->smoothing.order,
                             smoothing_count_kind(&plan->smoothing));
    sentences_free(&train);
    return result;
}

int study_make(struct study *study, const struct plan *plan)
{
    *study = (struct study){.smoothing = plan->smoothing};
    if (read_and_count(study, plan) < 0)
        return -1;
    size_t stock_order =
        plan->parameters_given ? 0 : smoothing_estimate(&study->smoothing, &study->counts);
    if (plan->valid)
        return tune(&study->smoothing, &study->counts, &study->valid, &plan->tuning);
    if (stock_order)
        warning("the text is too small or too even to estimate the discounts of %zu-grams, so "
                "stock values stand in; see --tune and --discounts",
                stock_order);
    return 0;
}

/* A text in another language or letter case would otherwise pass for an easy one. */
static struct score score_and_check(const struct study *study, const struct sentences *text)
{
    struct score score = score_text(text, &study->counts, &study->smoothing);
    if (2 * score.unknown_words > sentences_words(text))
        warning("%s: %zu of its %zu words are unknown, and the perplexity leaves them out",
                text->name, score.unknown_words, sentences_words(text));
    return score;
}

void study_report(FILE *stream, const struct study *study)
{
    if (study->test.count) {
        struct score score = score_and_check(study, &study->test);
        fprintf(stream, "perplexity\t%s\nsentences\t%zu\nwords\t%zu\nunknown_words\t%zu\n",
                double_text(score.perplexity).text, study->test.count,
                sentences_words(&study->test), score.unknown_words);
    }
    if (study->valid.count)
        fprintf(stream, "valid_perplexity\t%s\n",
                double_text(score_and_check(study, &study->valid).perplexity).text);
    fprintf(stream, "vocabulary\t%zu\n%s\t", study->vocabulary.count - FIRST_PLAIN_WORD,
            smoothing_key(&study->smoothing));
    smoothing_print(stream, &study->smoothing);
    putc('\n', stream);
}

void study_free(struct study *study)
{
    names_free(&study->vocabulary);
    sentences_free(&study->valid);
    sentences_free(&study->test);
    counts_free(&study->counts);
}
