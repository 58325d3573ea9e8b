#include "decode/beam.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

enum { NO_LINK = -1, SPARE_LINKS = 1 << 14 };
/* As a logarithm: what lies this far below the best is dropped, however wide the beam. */
static const double HOPELESS = 30;

/* A finished word, and the way back from it. It always follows the link before it in the list. */
struct word_link {
    struct symbol word;
    int32_t before;
};

/* All that the future of a path depends on. */
struct position {
    uint32_t lm_state, letter;
    int32_t column; /* of the last row */
};

struct hypothesis {
    struct position at;
    double score;       /* with the lookahead of its letter */
    struct symbol word; /* the last that was begun; its id is -1 until it is spelt out */
    int32_t before;     /* the link of the word before that */
    uint64_t history;   /* a hash of all its finished words */
};

static double log_add(double a, double b)
{
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* Keeps the best at each position. Paths that have spelt the same words add up. */
static int merge(struct beam *beam)
{
    struct hypotheses *next = &beam->next;
    size_t slot_count = 2 * next->count + 1, count = 0;
    if (RESERVE(beam->slots, beam->slot_capacity, slot_count) < 0)
        return -1;
    memset(beam->slots, 0, slot_count * sizeof *beam->slots);
    for (const struct hypothesis *new = next->at; new < next->at + next->count; new ++) {
        if (new->score < beam->best - HOPELESS)
            continue;
        size_t slot = random_bits((uint64_t) new->at.lm_state << 32 | new->at.letter,
                                  (uint64_t) new->at.column) %
                      slot_count;
        while (beam->slots[slot] &&
               memcmp(&next->at[beam->slots[slot] - 1].at, &new->at, sizeof new->at) != 0)
            slot = (slot + 1) % slot_count;
        if (!beam->slots[slot]) {
            next->at[count] = *new;
            beam->slots[slot] = (uint32_t)++count;
            continue;
        }
        struct hypothesis *old = &next->at[beam->slots[slot] - 1];
        double sum = old->history == new->history ? log_add(old->score, new->score)
                                                  : fmax(old->score, new->score);
        *old = new->score > old->score ? *new : *old;
        old->score = sum;
    }
    next->count = count;
    return 0;
}

static int propose(struct beam *beam, struct hypothesis new)
{
    struct hypotheses *next = &beam->next;
    if (new.score < beam->best - HOPELESS)
        return 0;
    if (RESERVE(next->at, next->capacity, next->count + 1) < 0)
        return -1;
    beam->best = fmax(beam->best, new.score);
    next->at[next->count++] = new;
    return 0;
}

/* Files the last word, which is finished, so that another can begin. */
static int begin_word(struct beam *beam, struct hypothesis *path)
{
    if (path->word.id >= 0) {
        if (RESERVE(beam->links, beam->link_capacity, beam->link_count + 1) < 0)
            return -1;
        beam->links[beam->link_count] = (struct word_link){path->word, path->before};
        path->before = (int32_t)beam->link_count++;
    }
    path->word = (struct symbol){-1, .start = beam->rows};
    return 0;
}

/* By each unit that goes on with a word. Where that spells one out, it may also end there. */
static int spell_on(struct beam *beam, struct hypothesis path, const float *emitted)
{
    const struct lexicon *lexicon = beam->lexicon;
    const struct letter *from = &lexicon->letters[path.at.letter];
    if (path.at.letter == ROOT && begin_word(beam, &path) < 0)
        return -1;
    path.score -= beam->lm_weight * from->lookahead + (path.at.letter == ROOT ? beam->penalty : 0);
    path.word.end = beam->rows + 1;
    for (uint32_t place = from->child; place; place = lexicon->letters[place].sibling) {
        const struct letter *letter = &lexicon->letters[place];
        struct hypothesis new = path;
        new.score += emitted[letter->column];
        if (letter->column == path.at.column || new.score < beam->best - HOPELESS)
            continue;
        new.at = (struct position){path.at.lm_state, place, letter->column};
        struct hypothesis ended = new;
        new.score += beam->lm_weight * letter->lookahead;
        if (letter->child && propose(beam, new) < 0)
            return -1;
        if (letter->word < 0)
            continue;
        ended.score +=
            beam->lm_weight * backoff_advance(&lexicon->lm, &ended.at.lm_state, letter->word);
        ended.at.letter = lexicon->space < 0 ? ROOT : BEFORE_SPACE;
        ended.word.id = letter->word;
        ended.history = random_bits(path.history, (uint64_t)letter->word);
        if (propose(beam, ended) < 0)
            return -1;
    }
    return 0;
}

static int expand(struct beam *beam, struct hypothesis path, const float *emitted)
{
    const struct lexicon *lexicon = beam->lexicon;
    struct hypothesis blank = path, held = path, space = path;
    blank.at.column = lexicon->blank;
    blank.score += emitted[lexicon->blank];
    if (propose(beam, blank) < 0)
        return -1;
    if (path.at.column != lexicon->blank && path.at.column != lexicon->space) {
        held.score += emitted[path.at.column];
        held.word.end = beam->rows + 1;
        if (propose(beam, held) < 0)
            return -1;
    }
    if (lexicon->space >= 0 && path.at.letter <= BEFORE_SPACE) {
        space.at = (struct position){path.at.lm_state, ROOT, lexicon->space};
        space.score += emitted[lexicon->space];
        if (propose(beam, space) < 0)
            return -1;
    }
    return spell_on(beam, path, emitted);
}

/* Ties go by position, so that the order is the same with any qsort. */
static int best_first(const void *a, const void *b)
{
    const struct hypothesis *one = a, *other = b;
    if (one->score != other->score)
        return one->score > other->score ? -1 : 1;
    return memcmp(&one->at, &other->at, sizeof one->at);
}

/* Keeps only the links that some hypothesis leads back to. */
static int sweep_links(struct beam *beam)
{
    int32_t *moved = allocate(beam->link_count + 1, sizeof *moved), count = 0;
    if (!moved)
        return -1;
    int32_t *places = moved - NO_LINK;
    for (size_t i = 0; i < beam->kept.count; i++)
        for (int32_t link = beam->kept.at[i].before; link != NO_LINK && !places[link];
             link = beam->links[link].before)
            places[link] = true;
    places[NO_LINK] = NO_LINK;
    for (size_t link = 0; link < beam->link_count; link++) {
        if (!places[link])
            continue;
        beam->links[count] =
            (struct word_link){beam->links[link].word, places[beam->links[link].before]};
        places[link] = count++;
    }
    for (size_t i = 0; i < beam->kept.count; i++)
        beam->kept.at[i].before = places[beam->kept.at[i].before];
    beam->live_links = beam->link_count = (size_t)count;
    free(moved);
    return 0;
}

/* <s> or </s>, where the language model has it. */
static double pass_marker(const struct beam *beam, uint32_t *lm_state, const char *marker)
{
    int32_t word = names_find(&beam->lexicon->lm.words, marker);
    return word < 0 ? 0 : beam->lm_weight * backoff_advance(&beam->lexicon->lm, lm_state, word);
}

int beam_step(struct beam *beam, const float *log_probabilities)
{
    beam->next.count = 0;
    beam->best = -INFINITY;
    struct hypothesis first = {
        {EMPTY_CONTEXT, ROOT, beam->lexicon->blank}, .word.id = -1, .before = NO_LINK};
    if (beam->rows == 0)
        pass_marker(beam, &first.at.lm_state, "<s>");
    for (size_t i = 0; i < (beam->rows ? beam->kept.count : 1); i++)
        if (expand(beam, beam->rows ? beam->kept.at[i] : first, log_probabilities) < 0)
            return -1;
    if (merge(beam) < 0)
        return -1;
    struct hypotheses spare = beam->kept;
    beam->kept = beam->next;
    beam->next = spare;
    qsort(beam->kept.at, beam->kept.count, sizeof *beam->kept.at, best_first);
    beam->kept.count = smaller(beam->kept.count, beam->width);
    beam->rows++;
    return beam->link_count > 2 * beam->live_links + SPARE_LINKS ? sweep_links(beam) : 0;
}

/* One that is still within a word is a last resort, and loses that word. */
int beam_finish(struct beam *beam, struct symbols *words)
{
    struct hypothesis best = beam->kept.at[0];
    best.score = -INFINITY;
    for (size_t i = 0; i < beam->kept.count; i++) {
        struct hypothesis path = beam->kept.at[i];
        path.score += pass_marker(beam, &path.at.lm_state, "</s>");
        if (path.at.letter <= BEFORE_SPACE && path.score > best.score)
            best = path;
    }
    words->count = 0;
    if (begin_word(beam, &best) < 0)
        return -1;
    for (int32_t link = best.before; link != NO_LINK; link = beam->links[link].before)
        if (symbols_add(words, beam->links[link].word) < 0)
            return -1;
    symbols_reverse(words);
    beam->rows = beam->link_count = beam->live_links = 0;
    return 0;
}

void beam_free(struct beam *beam)
{
    free(beam->kept.at);
    free(beam->next.at);
    free(beam->slots);
    free(beam->links);
}
