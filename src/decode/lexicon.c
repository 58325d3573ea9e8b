#include "decode/lexicon.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/input.h"

bool has_word_units(const struct schema *schema)
{
    return strcmp(meta_get(&schema->settings, UNITS_KEY), "words") == 0;
}

static int add_letter(struct lexicon *lexicon, struct letter letter)
{
    if (RESERVE(lexicon->letters, lexicon->capacity, lexicon->count + 1) < 0)
        return -1;
    lexicon->letters[lexicon->count++] = letter;
    return 0;
}

/* Moves `*place` down by a unit. */
static int descend(struct lexicon *lexicon, uint32_t *place, int32_t column)
{
    uint32_t parent = *place, first = lexicon->letters[parent].child;
    for (*place = first; *place; *place = lexicon->letters[*place].sibling)
        if (lexicon->letters[*place].column == column)
            return 0;
    *place = lexicon->letters[parent].child = (uint32_t)lexicon->count;
    return add_letter(lexicon, (struct letter){column, -1, 0, first, -INFINITY});
}

/* The column of the unit that `*text` begins with, which is passed; or -1. */
static int32_t next_unit(const struct model *model, char **text)
{
    char *unit = *text;
    *text +=
        has_word_units(&model->schema) ? strlen(unit) : (size_t)utf8proc_utf8class[(uint8_t)*unit];
    char after = **text;
    **text = '\0';
    int32_t column = strcmp(unit, BLANK_CLASS) == 0 ? -1 : names_find(&model->classes, unit);
    **text = after;
    return column;
}

/* 0 where the model lacks one of its units. */
static int add_spelling(struct lexicon *lexicon, const struct model *model, int32_t word,
                        char *text)
{
    for (char *rest = text; *rest;)
        if (next_unit(model, &rest) < 0)
            return 0;
    uint32_t state = EMPTY_CONTEXT, place = ROOT;
    float alone = backoff_advance(&lexicon->lm, &state, word);
    while (*text) {
        if (descend(lexicon, &place, next_unit(model, &text)) < 0)
            return -1;
        lexicon->letters[place].lookahead = fmaxf(lexicon->letters[place].lookahead, alone);
    }
    lexicon->letters[place].word = word;
    return 1;
}

static bool is_marker(const char *word)
{
    return strcmp(word, "<s>") == 0 || strcmp(word, "</s>") == 0 || strcasecmp(word, "<unk>") == 0;
}

static int add_words(struct lexicon *lexicon, const char *name, const struct model *model)
{
    const struct names *words = &lexicon->lm.words;
    const char *example = NULL;
    size_t spelt = 0, left_out = 0;
    for (int32_t word = 0; (size_t)word < words->count; word++) {
        if (is_marker(words->name[word]))
            continue;
        char *text = (char *)utf8proc_NFC((const utf8proc_uint8_t *)words->name[word]);
        int added = text ? add_spelling(lexicon, model, word, text) : 0;
        free(text);
        if (added < 0)
            return -1;
        spelt += added > 0;
        if (!added && left_out++ == 0)
            example = words->name[word];
    }
    if (!example && !spelt)
        return failure("%s: has no words", name);
    if (!spelt)
        return failure("%s: the model can spell none of its words, such as '%s'; are both in one "
                       "letter case?",
                       name, example);
    if (example)
        warning("%s: the model cannot spell %zu of its %zu words, such as '%s'", name, left_out,
                left_out + spelt, example);
    return 0;
}

int lexicon_read(struct lexicon *lexicon, const char *path, const struct model *model)
{
    lexicon->blank = names_find(&model->classes, BLANK_CLASS);
    lexicon->space = has_word_units(&model->schema) ? -1 : names_find(&model->classes, SPACE_CLASS);
    struct letter between_words = {.column = -1, .word = -1};
    if (backoff_read(&lexicon->lm, path) < 0 || add_letter(lexicon, between_words) < 0 ||
        add_letter(lexicon, between_words) < 0)
        return -1;
    return add_words(lexicon, input_name(path), model);
}

void lexicon_free(struct lexicon *lexicon)
{
    backoff_free(&lexicon->lm);
    free(lexicon->letters);
}
