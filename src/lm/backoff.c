#include "lm/backoff.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/input.h"
#include "base/random.h"
#include "base/text.h"

enum { LONGEST = 16, MOST_NGRAMS = 1 << 30, FIRST_SLOTS = 1 << 10 };
/* By custom, the logarithm that stands for a probability of 0. */
static const double NEVER = -99;

struct ngram {
    uint32_t context, suffix; /* without its last word; the longest without its first */
    int32_t word;
    float log_probability, backoff;
    bool is_context; /* it is shorter than the order */
};

/* The slot that has this n-gram, or else the free one where it belongs. */
static uint32_t *slot_of(const struct backoff_model *model, uint32_t context, int32_t word)
{
    for (size_t place = random_bits(context, (uint64_t)word);; place++) {
        uint32_t *slot = &model->slots[place & (model->slot_count - 1)];
        if (!*slot ||
            (model->ngrams[*slot].context == context && model->ngrams[*slot].word == word))
            return slot;
    }
}

float backoff_advance(const struct backoff_model *model, uint32_t *state, int32_t word)
{
    float backoff = 0;
    uint32_t found;
    while (!(found = *slot_of(model, *state, word)) && *state != EMPTY_CONTEXT) {
        backoff += model->ngrams[*state].backoff;
        *state = model->ngrams[*state].suffix;
    }
    const struct ngram *ngram = &model->ngrams[found];
    *state = ngram->is_context ? found : ngram->suffix;
    return backoff + ngram->log_probability;
}

static int make_room(struct backoff_model *model)
{
    if (model->count == MOST_NGRAMS)
        return failure("is past the limit of %d n-grams", MOST_NGRAMS);
    if (RESERVE(model->ngrams, model->capacity, model->count + 1) < 0)
        return -1;
    if (2 * model->count < model->slot_count)
        return 0;
    free(model->slots);
    model->slot_count = larger(2 * model->slot_count, FIRST_SLOTS);
    if (!(model->slots = allocate(model->slot_count, sizeof *model->slots)))
        return -1;
    for (uint32_t place = 1; place < model->count; place++)
        *slot_of(model, model->ngrams[place].context, model->ngrams[place].word) = place;
    return 0;
}

/*
 * Moves `*place` on by a word. Pruning may have left out a context, which backing off then gives.
 */
static int extend(struct backoff_model *model, uint32_t *place, int32_t word, bool is_context)
{
    if (make_room(model) < 0)
        return -1;
    uint32_t context = *place, *slot = slot_of(model, context, word);
    if (!*slot) {
        struct ngram ngram = {context, model->ngrams[context].suffix, word,
                              .is_context = is_context};
        if (context != EMPTY_CONTEXT)
            ngram.log_probability =
                model->ngrams[context].backoff + backoff_advance(model, &ngram.suffix, word);
        model->ngrams[ *slot = (uint32_t)model->count++] = ngram;
    }
    *place = *slot;
    return 0;
}

static bool parse_logarithm(const char *text, float *value)
{
    double common = NEVER;
    if (!text || (strcmp(text, "-inf") != 0 && !parse_real(text, &common)))
        return false;
    *value = (float)(M_LN10 * fmax(common, NEVER));
    return common < -NEVER;
}

static int add_ngram(struct backoff_model *model, char *line, size_t length)
{
    static const char blanks[] = " \t";
    float log_probability, backoff = 0;
    char *rest;
    uint32_t place = EMPTY_CONTEXT;
    bool sound = parse_logarithm(strtok_r(line, blanks, &rest), &log_probability);
    for (size_t i = 1; sound && i <= length; i++) {
        const char *text = strtok_r(NULL, blanks, &rest);
        if (!(sound = text))
            break;
        int32_t word =
            length == 1 ? names_add(&model->words, text) : names_find(&model->words, text);
        if (word < 0 && length > 1)
            return failure("has '%s', which is not among the 1-grams", text);
        if (word < 0 || extend(model, &place, word, i < model->order) < 0)
            return -1;
    }
    const char *weight = sound ? strtok_r(NULL, blanks, &rest) : NULL;
    if (!sound || (weight && (!parse_logarithm(weight, &backoff) || strtok_r(NULL, blanks, &rest))))
        return failure("is not a logarithm, %zu word%s and perhaps a back-off weight", length,
                       length > 1 ? "s" : "");
    model->ngrams[place].log_probability = log_probability;
    model->ngrams[place].backoff = backoff;
    return 0;
}

struct parser {
    struct backoff_model *model;
    uint64_t stated[LONGEST + 1], found[LONGEST + 1];
    size_t length; /* of the present section's n-grams; 0 among the counts */
};

/* "ngram 2=1234", in which IRSTLM puts blanks. */
static int add_count(struct parser *parser, char *line)
{
    char *count = line, *name = strsep(&count, "=");
    uint64_t length;
    if (!count || !starts_with(name, "ngram") ||
        !parse_whole(trim(name + strlen("ngram")), &length) || length != parser->model->order + 1)
        return failure("is not the count of the %zu-grams", parser->model->order + 1);
    if (length > LONGEST)
        return failure("is past the limit of %d words an n-gram", LONGEST);
    parser->model->order = length;
    return parse_whole(trim(count), &parser->stated[length]) ? 0 : failure("has no count");
}

/* 1 after the last line. */
static int begin_section(struct parser *parser, const char *line)
{
    size_t length = parser->length++;
    if (parser->found[length] != parser->stated[length])
        return failure("ends %" PRIu64 " %zu-grams, but the header says %" PRIu64,
                       parser->found[length], length, parser->stated[length]);
    struct short_text expected = {"\\end\\"};
    if (length < parser->model->order)
        snprintf(expected.text, sizeof expected.text, "\\%zu-grams:", parser->length);
    return strcmp(line, expected.text) == 0 ? length == parser->model->order
                                            : failure("should be %s", expected.text);
}

static int take_line(struct parser *parser, char *line)
{
    if (*line == '\\')
        return begin_section(parser, line);
    if (!*line)
        return 0;
    if (parser->length == 0)
        return add_count(parser, line);
    parser->found[parser->length]++;
    return add_ngram(parser->model, line, parser->length);
}

/* IRSTLM's own forms look like ARPA, but their numbers mean something else. */
static int find_data(struct input *input)
{
    char *line;
    int found;
    while ((found = input_line(input, &line)) > 0 && strcmp(trim(line), "\\data\\") != 0)
        if (starts_with(line, "iARPA") || starts_with(line, "qARPA"))
            return failure("is in IRSTLM's own form; its compile-lm --text=yes writes ARPA");
    return found > 0       ? 0
           : input->failed ? -1
                           : failure("is not an ARPA file: no line says \\data\\");
}

static int parse(struct backoff_model *model, struct input *input)
{
    struct parser parser = {.model = model};
    char *line;
    int found;
    if (find_data(input) < 0 || make_room(model) < 0)
        return -1;
    model->ngrams[model->count++] = (struct ngram){.log_probability = (float)(M_LN10 * NEVER)};
    while ((found = input_line(input, &line)) > 0) {
        int ended = take_line(&parser, trim(line));
        if (ended)
            return ended < 0 ? failure_in("line %" PRIu64, input->line) : 0;
    }
    return found < 0 ? -1 : failure("cut short: no line says \\end\\");
}

int backoff_read(struct backoff_model *model, const char *path)
{
    struct input input;
    int result = input_open(&input, path, INPUT_ONCE) < 0 ? -1 : parse(model, &input);
    input_close(&input);
    return result < 0 ? failure_in("%s", input_name(path)) : 0;
}

void backoff_free(struct backoff_model *model)
{
    names_free(&model->words);
    free(model->ngrams);
    free(model->slots);
}
