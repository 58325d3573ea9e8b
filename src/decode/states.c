/* Decoding with a model of labelled frames, whose classes are phones or their states. */
#include "decode/decode.h"

#include <stdlib.h>

#include "base/progress.h"
#include "decode/bigram.h"
#include "decode/viterbi.h"
#include "decode/writing.h"
#include "eval/predict.h"

struct decoder {
    const struct decoding *settings;
    struct inventory inventory;
    struct viterbi viterbi;
    double *log_priors, *likelihoods, *bigram;
    struct writing writing;
    struct symbols guess;
    struct phone_string reference;
    struct edits edits;
};

static int start(struct decoder *decoder, const struct inference *inference)
{
    const struct decoding *settings = decoder->settings;
    const struct model *model = inference->model;
    const struct reader *reader = inference->reader;
    if (!reader->schema.sequences)
        return failure("%s: each row stands alone, but decoding needs sequences of frames",
                       reader->name);
    if (settings->score && model_accepts(model, &reader->schema, true) < 0)
        return failure_in("%s", reader->name);
    if (!(decoder->log_priors = log_priors_of(model)) ||
        !(decoder->likelihoods = allocate(model->classes.count, sizeof(double))) ||
        inventory_create(&decoder->inventory, model) < 0)
        return -1;
    if (writing_start(&decoder->writing, settings, model) < 0)
        return -1;
    for (size_t i = 0; i < settings->ignore.count; i++)
        if (names_find(&decoder->inventory.phones, settings->ignore.text[i]) < 0)
            return failure_as(STATUS_USAGE, "--ignore: the model has no phone '%s'",
                              settings->ignore.text[i]);
    if (settings->bigram &&
        !(decoder->bigram = bigram_estimate(&decoder->inventory, model, settings->bigram)))
        return -1;
    return viterbi_create(&decoder->viterbi,
                          &(struct grammar){&decoder->inventory, settings->penalty, decoder->bigram,
                                            settings->bigram_weight});
}

static int end_item(struct decoder *decoder, const struct prediction *row, struct output *output)
{
    uint64_t frames = decoder->viterbi.frames;
    if (viterbi_finish(&decoder->viterbi, &decoder->guess) < 0)
        return -1;
    symbols_ignore(&decoder->guess, &decoder->inventory.phones, &decoder->settings->ignore);
    if (writing_add(&decoder->writing, output, row, &decoder->guess, &decoder->inventory.phones,
                    frames) < 0)
        return -1;
    struct symbols *reference = &decoder->reference.phones;
    symbols_ignore(reference, &decoder->inventory.phones, &decoder->settings->ignore);
    int result =
        decoder->settings->score ? symbols_compare(reference, &decoder->guess, &decoder->edits) : 0;
    reference->count = 0;
    return result;
}

static int add_frame(struct decoder *decoder, const struct reader *reader,
                     const struct prediction *row)
{
    for (size_t i = 0; i < decoder->inventory.state_count; i++)
        decoder->likelihoods[i] =
            row->outputs[i] - decoder->settings->prior_weight * decoder->log_priors[i];
    if (decoder->settings->score && row->label < 0)
        return failure("%s: has a row without a label, which --score needs", reader->name);
    if (decoder->settings->score && phone_string_follow(&decoder->reference, &decoder->inventory,
                                                        reader->classes.name[row->label]) < 0)
        return failure_in("%s", reader->name);
    return viterbi_step(&decoder->viterbi, decoder->likelihoods);
}

static int print_score(const struct decoder *decoder, const struct reader *reader, FILE *stream)
{
    struct edits edits = decoder->edits;
    if (edits.length == 0)
        return failure("%s: has no phones to score", reader->name);
    if (decoder->inventory.phones.count > decoder->inventory.phone_count)
        warning("the labels have phones that the model lacks, such as '%s'",
                decoder->inventory.phones.name[decoder->inventory.phone_count]);
    edits_print(stream, "phone", edits, true);
    return 0;
}

static int decode_items(struct decoder *decoder, struct inference *inference, struct output *output)
{
    struct progress progress;
    struct prediction row;
    int found;
    progress_start(&progress, "frames", 0, 0);
    while ((found = inference_next(inference, &row)) > 0) {
        if (add_frame(decoder, inference->reader, &row) < 0 ||
            (row.ends && end_item(decoder, &row, output) < 0))
            return -1;
        if (decoder->settings->score)
            progress_update(&progress, inference->rows_given, "");
    }
    progress_clear();
    return found;
}

int decode_states(const struct decoding *settings, struct inference *inference,
                  struct output *output)
{
    struct decoder decoder = {.settings = settings};
    int result = start(&decoder, inference) < 0 ? -1 : decode_items(&decoder, inference, output);
    if (result == 0 && settings->score)
        result = print_score(&decoder, inference->reader, output->stream);
    symbols_free(&decoder.guess);
    symbols_free(&decoder.reference.phones);
    writing_free(&decoder.writing);
    viterbi_free(&decoder.viterbi);
    inventory_free(&decoder.inventory);
    free(decoder.log_priors);
    free(decoder.likelihoods);
    free(decoder.bigram);
    return result;
}
