/* Decoding with a ctc model: greedily, by a language model's words, or along a known transcript. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/progress.h"
#include "decode/align.h"
#include "decode/beam.h"
#include "decode/writing.h"

struct decoder {
    const struct decoding *settings;
    struct inference *inference;
    const struct model *model;
    struct writing writing;
    struct lexicon lexicon;
    struct beam beam;
    int32_t blank;
    struct names words; /* all that have been heard or read */
    struct buffer spelling;
    struct edits word_edits, character_edits;
    uint64_t unaligned;

    /* Of the present item. */
    uint64_t rows;
    struct buffer posteriors; /* for --align */
    struct symbols units;     /* as the model numbers them */
    struct symbols said;      /* the transcript's units, as the reader does */
    struct symbols guess, reference, characters[2];
};

/* Replaces `words` with those that some units spell. Their names are among `classes`. */
static int join_units(struct decoder *decoder, const struct symbols *units,
                      const struct names *classes, struct symbols *words)
{
    struct buffer *spelling = &decoder->spelling;
    bool whole = has_word_units(&decoder->model->schema);
    int32_t space = whole ? -1 : names_find(classes, SPACE_CLASS);
    words->count = spelling->size = 0;
    for (size_t i = 0, first = 0; i < units->count; i++) {
        const char *name = classes->name[units->at[i].id];
        first = spelling->size ? first : i;
        if (units->at[i].id == space)
            continue;
        bool ends = whole || i + 1 == units->count || units->at[i + 1].id == space;
        if (buffer_append(spelling, name, strlen(name) + ends) < 0)
            return -1;
        if (!ends)
            continue;
        struct symbol word = {names_add(&decoder->words, spelling->bytes), units->at[first].start,
                              units->at[i].end};
        if (word.id < 0 || symbols_add(words, word) < 0)
            return -1;
        spelling->size = 0;
    }
    return 0;
}

static int take_greedily(struct decoder *decoder, const float *outputs)
{
    struct symbols *units = &decoder->units;
    int32_t best = 0;
    for (int32_t i = 1; (size_t)i < decoder->model->classes.count; i++)
        best = outputs[i] > outputs[best] ? i : best;
    struct symbol *last = units->count ? &units->at[units->count - 1] : NULL;
    if (last && last->id == best && last->end == decoder->rows)
        last->end++;
    else if (best != decoder->blank)
        return symbols_add(units, (struct symbol){best, decoder->rows, decoder->rows + 1});
    return 0;
}

static int add_row(struct decoder *decoder, const struct prediction *row)
{
    const struct decoding *settings = decoder->settings;
    int32_t blank = names_find(&decoder->inference->reader->classes, BLANK_CLASS);
    for (size_t i = 0; (settings->score || settings->align) && i < row->frames; i++) {
        struct symbol unit = {.id = inference_label(decoder->inference, row, i)};
        if (unit.id != blank && symbols_add(&decoder->said, unit) < 0)
            return -1;
    }
    size_t size = decoder->model->classes.count * sizeof *row->outputs;
    int result = settings->align ? buffer_append(&decoder->posteriors, row->outputs, size)
                 : settings->lm  ? beam_step(&decoder->beam, row->outputs)
                                 : take_greedily(decoder, row->outputs);
    decoder->rows++;
    return result;
}

static int leave_unaligned(struct decoder *decoder, const struct prediction *row, const char *unit)
{
    struct short_text number = double_text((double)row->item);
    const char *name = row->name ? row->name : number.text;
    if (unit)
        warning("%s: left out: the model lacks '%s', which its transcript has", name, unit);
    else
        warning("%s: left out: it is too short for its transcript", name);
    decoder->unaligned++;
    return 0;
}

/* 1 with the times of the transcript's units, or 0. */
static int align(struct decoder *decoder, const struct prediction *row)
{
    const struct names *classes = &decoder->model->classes;
    for (size_t i = 0; i < decoder->said.count; i++) {
        const char *name = decoder->inference->reader->classes.name[decoder->said.at[i].id];
        struct symbol unit = {.id = names_find(classes, name)};
        if (unit.id < 0)
            return leave_unaligned(decoder, row, name);
        if (symbols_add(&decoder->units, unit) < 0)
            return -1;
    }
    struct posteriors posteriors = {(const float *)decoder->posteriors.bytes, decoder->rows,
                                    classes->count, decoder->blank};
    int found = align_units(&posteriors, &decoder->units);
    return found ? found : leave_unaligned(decoder, row, NULL);
}

/* The language model's spelling of a word may compose its accents otherwise than transcripts do. */
static int finish_search(struct decoder *decoder)
{
    struct symbols *guess = &decoder->guess;
    if (beam_finish(&decoder->beam, guess) < 0)
        return -1;
    for (size_t i = 0; i < guess->count; i++) {
        char *word = (char *)utf8proc_NFC(
            (const utf8proc_uint8_t *)decoder->lexicon.lm.words.name[guess->at[i].id]);
        guess->at[i].id = word ? names_add(&decoder->words, word) : failure("out of memory");
        free(word);
        if (guess->at[i].id < 0)
            return -1;
    }
    return 0;
}

/* Replaces `characters` with the code points of some words, and the spaces between them. */
static int spell_out(const struct decoder *decoder, const struct symbols *words,
                     struct symbols *characters)
{
    characters->count = 0;
    for (size_t i = 0; i < words->count; i++) {
        const utf8proc_uint8_t *text =
            (const utf8proc_uint8_t *)decoder->words.name[words->at[i].id];
        if (i && symbols_add(characters, (struct symbol){.id = ' '}) < 0)
            return -1;
        for (utf8proc_ssize_t length; *text; text += length > 0 ? length : 1) {
            struct symbol character = {0};
            length = utf8proc_iterate(text, -1, &character.id);
            if (symbols_add(characters, character) < 0)
                return -1;
        }
    }
    return 0;
}

static int score(struct decoder *decoder)
{
    struct symbols *reference = &decoder->reference, *characters = decoder->characters;
    if (join_units(decoder, &decoder->said, &decoder->inference->reader->classes, reference) < 0)
        return -1;
    symbols_ignore(reference, &decoder->words, &decoder->settings->ignore);
    if (symbols_compare(reference, &decoder->guess, &decoder->word_edits) < 0 ||
        spell_out(decoder, reference, &characters[0]) < 0 ||
        spell_out(decoder, &decoder->guess, &characters[1]) < 0)
        return -1;
    return symbols_compare(&characters[0], &characters[1], &decoder->character_edits);
}

static int end_item(struct decoder *decoder, const struct prediction *row, struct output *output)
{
    const struct decoding *settings = decoder->settings;
    int found = settings->align ? align(decoder, row) : 1;
    if (found <= 0)
        return found;
    if ((settings->lm
             ? finish_search(decoder)
             : join_units(decoder, &decoder->units, &decoder->model->classes, &decoder->guess)) < 0)
        return -1;
    symbols_ignore(&decoder->guess, &decoder->words, &settings->ignore);
    if (writing_add(&decoder->writing, output, row, &decoder->guess, &decoder->words,
                    decoder->rows) < 0)
        return -1;
    return settings->score ? score(decoder) : 0;
}

static int decode_items(struct decoder *decoder, struct output *output)
{
    const struct decoding *settings = decoder->settings;
    struct inference *inference = decoder->inference;
    if ((settings->score || settings->align) &&
        model_accepts(decoder->model, &inference->reader->schema, true) < 0)
        return failure_in("%s", inference->reader->name);
    if (writing_start(&decoder->writing, settings, decoder->model) < 0 ||
        (settings->lm && lexicon_read(&decoder->lexicon, settings->lm, decoder->model) < 0))
        return -1;
    struct progress progress;
    struct prediction row;
    int found;
    progress_start(&progress, "frames", 0, 0);
    while ((found = inference_next(inference, &row)) > 0) {
        if (row.begins)
            decoder->rows = decoder->posteriors.size = decoder->units.count = decoder->said.count =
                0;
        if (add_row(decoder, &row) < 0 || (row.ends && end_item(decoder, &row, output) < 0))
            return -1;
        if (settings->score)
            progress_update(&progress, inference->rows_given, "");
    }
    progress_clear();
    return found;
}

static int conclude(const struct decoder *decoder, FILE *stream)
{
    const struct inference *inference = decoder->inference;
    if (decoder->unaligned && decoder->unaligned == inference->items)
        return failure("%s: no item could be aligned", inference->reader->name);
    if (decoder->unaligned)
        warning("left out %" PRIu64 " of %" PRIu64 " items", decoder->unaligned, inference->items);
    if (!decoder->settings->score)
        return 0;
    if (decoder->word_edits.length == 0)
        return failure("%s: has no words to score", inference->reader->name);
    edits_print(stream, "word", decoder->word_edits, true);
    edits_print(stream, "character", decoder->character_edits, false);
    return 0;
}

int decode_ctc(const struct decoding *settings, struct inference *inference, struct output *output)
{
    struct decoder decoder = {
        settings,
        inference,
        inference->model,
        .beam = {&decoder.lexicon, settings->beam, settings->lm_weight,
                 .penalty = settings->penalty},
        .blank = names_find(&inference->model->classes, BLANK_CLASS),
    };
    int result = decode_items(&decoder, output) < 0 ? -1 : conclude(&decoder, output->stream);
    symbols_free(&decoder.units);
    symbols_free(&decoder.said);
    symbols_free(&decoder.guess);
    symbols_free(&decoder.reference);
    symbols_free(&decoder.characters[0]);
    symbols_free(&decoder.characters[1]);
    buffer_free(&decoder.posteriors);
    buffer_free(&decoder.spelling);
    names_free(&decoder.words);
    beam_free(&decoder.beam);
    lexicon_free(&decoder.lexicon);
    writing_free(&decoder.writing);
    return result;
}
