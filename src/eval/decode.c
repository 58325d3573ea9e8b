#include "eval/decode.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/progress.h"
#include "eval/bigram.h"
#include "eval/predict.h"
#include "eval/viterbi.h"

struct decoder {
    const struct decoding *settings;
    struct inventory inventory;
    struct viterbi viterbi;
    double *log_priors, *likelihoods, *bigram;
    double frame_seconds;
    struct phone_string guess, reference;
    struct edits edits;
    uint64_t reference_phones;
};

/*
 * Frames are a whole number of samples apart, so at 22,050 Hz "10 ms" would drift by 8 s an hour.
 */
static int find_frame_seconds(struct decoder *decoder, const struct meta *features)
{
    double shift = decoder->settings->frame_shift, rate;
    if (shift > 0)
        decoder->frame_seconds = shift / 1000;
    else if (meta_get_real(features, "feature.frame-shift", &shift) == 0 &&
             meta_get_real(features, "feature.sample-rate", &rate) == 0)
        decoder->frame_seconds = floor(rate * 0.001 * shift) / rate;
    else
        return failure_as(STATUS_USAGE, "--times needs --frame-shift, which the model lacks");
    return 0;
}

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
    if (settings->times && find_frame_seconds(decoder, &model->schema.settings) < 0)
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

static void drop_ignored(const struct decoder *decoder, struct phone_string *string)
{
    const struct option_list *ignore = &decoder->settings->ignore;
    for (size_t i = 0; i < ignore->count; i++)
        phone_string_remove(string, names_find(&decoder->inventory.phones, ignore->text[i]));
}

static void print_guess(const struct decoder *decoder, const struct prediction *row, FILE *stream)
{
    const struct phone_string *guess = &decoder->guess;
    char *const *names = decoder->inventory.phones.name;
    if (decoder->settings->times) {
        for (size_t i = 0; i < guess->count; i++) {
            const struct spoken_phone *spoken = &guess->spoken[i];
            put_item(stream, row);
            fprintf(stream, "\t%.3f\t%.3f\t", spoken->start * decoder->frame_seconds,
                    spoken->end * decoder->frame_seconds);
            put_field(stream, names[spoken->phone]);
            putc('\n', stream);
        }
        return;
    }
    put_item(stream, row);
    putc('\t', stream);
    for (size_t i = 0; i < guess->count; i++) {
        fputs(i ? " " : "", stream);
        put_field(stream, names[guess->spoken[i].phone]);
    }
    putc('\n', stream);
}

static int end_item(struct decoder *decoder, const struct prediction *row, struct output *output)
{
    if (viterbi_finish(&decoder->viterbi, &decoder->guess) < 0)
        return -1;
    drop_ignored(decoder, &decoder->guess);
    if (!decoder->settings->score) {
        print_guess(decoder, row, output->stream);
        fflush(output->stream);
        return output_check(output);
    }
    drop_ignored(decoder, &decoder->reference);
    decoder->reference_phones += decoder->reference.count;
    int result = phone_string_compare(&decoder->reference, &decoder->guess, &decoder->edits);
    decoder->reference.count = 0;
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
    if (decoder->reference_phones == 0)
        return failure("%s: has no phones to score", reader->name);
    if (decoder->inventory.phones.count > decoder->inventory.phone_count)
        warning("the labels have phones that the model lacks, such as '%s'",
                decoder->inventory.phones.name[decoder->inventory.phone_count]);
    fprintf(stream, "phone_error_rate\t%s\n",
            double_text((double)edit_count(edits) / decoder->reference_phones).text);
    fprintf(stream, "phones\t%" PRIu64 "\n", decoder->reference_phones);
    fprintf(stream, "substitutions\t%" PRIu64 "\n", edits.substitutions);
    fprintf(stream, "deletions\t%" PRIu64 "\n", edits.deletions);
    fprintf(stream, "insertions\t%" PRIu64 "\n", edits.insertions);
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

int decode(const struct decoding *settings, struct inference *inference, struct output *output)
{
    struct decoder decoder = {.settings = settings};
    int result = start(&decoder, inference) < 0 ? -1 : decode_items(&decoder, inference, output);
    if (result == 0 && settings->score)
        result = print_score(&decoder, inference->reader, output->stream);
    phone_string_free(&decoder.guess);
    phone_string_free(&decoder.reference);
    viterbi_free(&decoder.viterbi);
    inventory_free(&decoder.inventory);
    free(decoder.log_priors);
    free(decoder.likelihoods);
    free(decoder.bigram);
    return result;
}
