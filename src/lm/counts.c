/*
 * Counting is a radix sort of the text's positions, one pass for each order. Positions that are
 * sorted by the gram which starts there, when moved back a word and sorted stably by that word,
 * are sorted by a gram one longer. So the time is linear, there is no hash table to grow, and
 * each level comes out in the order that lookups and ARPA files need.
 */
#include "lm/counts.h"

#include <stdlib.h>
#include <string.h>

struct sorter {
    const uint32_t *tokens;
    size_t vocabulary_size;
    size_t count;             /* of the positions where a gram of the present length starts */
    uint32_t *sorted, *spare; /* those positions */
    uint32_t *gram_at;        /* by position: that gram's place in its level */
    uint32_t *bucket;         /* by word */
};

/* From `spare` into `sorted`, by the word at each position. */
static void sort_by_word(struct sorter *sorter)
{
    uint32_t *bucket = sorter->bucket;
    memset(bucket, 0, (sorter->vocabulary_size + 1) * sizeof *bucket);
    for (size_t i = 0; i < sorter->count; i++)
        bucket[sorter->tokens[sorter->spare[i]] + 1]++;
    for (size_t word = 1; word < sorter->vocabulary_size; word++)
        bucket[word] += bucket[word - 1];
    for (size_t i = 0; i < sorter->count; i++)
        sorter->sorted[bucket[sorter->tokens[sorter->spare[i]]]++] = sorter->spare[i];
}

static int count_words(struct level *level, struct sorter *sorter)
{
    level->size = sorter->vocabulary_size;
    if (!(level->grams = allocate(level->size, sizeof *level->grams)))
        return -1;
    for (size_t word = 0; word < level->size; word++)
        level->grams[word].word = (uint32_t)word;
    for (size_t at = 0; at < sorter->count; at++) {
        level->grams[sorter->tokens[at]].count += sorter->tokens[at] != WORD_BEGIN;
        sorter->gram_at[at] = sorter->tokens[at];
        sorter->spare[at] = (uint32_t)at;
    }
    sort_by_word(sorter);
    return 0;
}

/* No gram reaches back past the start of its sentence. */
static void step_back(struct sorter *sorter)
{
    size_t kept = 0;
    for (size_t i = 0; i < sorter->count; i++) {
        sorter->spare[kept] = sorter->sorted[i] - 1;
        kept += sorter->tokens[sorter->sorted[i]] != WORD_BEGIN;
    }
    sorter->count = kept;
    sort_by_word(sorter);
}

/* A gram is known by its context and its suffix, and equal ones are now neighbours. */
static int count_runs(struct level *level, const struct level *below, const struct sorter *sorter)
{
    /* Room for the most that there could be: pages that are never touched cost nothing. */
    struct gram *grams = allocate(sorter->count, sizeof *grams);
    if (!grams)
        return -1;
    size_t size = 0;
    for (size_t i = 0; i < sorter->count; i++) {
        const uint32_t *pair = &sorter->gram_at[sorter->sorted[i]];
        if (size == 0 || pair[0] != grams[size - 1].context || pair[1] != grams[size - 1].suffix)
            grams[size++] = (struct gram){.context = pair[0], .suffix = pair[1]};
        grams[size - 1].count++;
    }
    for (size_t i = 0; i < size; i++)
        grams[i].word = below->grams[grams[i].suffix].word;
    *level = (struct level){.size = size, .grams = grams};
    return 0;
}

static void note_places(struct sorter *sorter, const struct level *level)
{
    const uint32_t *position = sorter->sorted;
    for (size_t place = 0; place < level->size; place++)
        for (uint32_t i = 0; i < level->grams[place].count; i++)
            sorter->gram_at[*position++] = (uint32_t)place;
}

static int count_occurrences(struct counts *counts, const struct sentences *text,
                             size_t vocabulary_size)
{
    struct arena arena = {0};
    struct sorter sorter = {
        .tokens = text->tokens,
        .vocabulary_size = vocabulary_size,
        .count = text->token_count,
        .sorted = arena_allocate(&arena, text->token_count, sizeof(uint32_t)),
        .spare = arena_allocate(&arena, text->token_count, sizeof(uint32_t)),
        .gram_at = arena_allocate(&arena, text->token_count, sizeof(uint32_t)),
        .bucket = arena_allocate(&arena, vocabulary_size + 1, sizeof(uint32_t)),
    };
    int result = arena.failed ? -1 : count_words(&counts->level[1], &sorter);
    for (size_t length = 2; result == 0 && length <= counts->order; length++) {
        step_back(&sorter);
        result = count_runs(&counts->level[length], &counts->level[length - 1], &sorter);
        if (result == 0 && length < counts->order)
            note_places(&sorter, &counts->level[length]);
    }
    arena_free(&arena);
    return result;
}

/* A gram that begins with <s> is the suffix of none, and rightly keeps its count. */
static void count_predecessors(struct level *level, const struct level *above)
{
    for (size_t i = 0; i < above->size; i++)
        level->grams[above->grams[i].suffix].count = 0;
    for (size_t i = 0; i < above->size; i++)
        level->grams[above->grams[i].suffix].count++;
}

static int link_followers(struct level *level, const struct level *above, struct arena *arena)
{
    level->followers = arena_allocate(arena, level->size, sizeof *level->followers);
    level->first_follower = arena_allocate(arena, level->size + 1, sizeof *level->first_follower);
    if (arena->failed)
        return -1;
    size_t next = 0;
    for (size_t context = 0; context < level->size; context++) {
        struct followers *followers = &level->followers[context];
        for (; next < above->size && above->grams[next].context == context; next++) {
            uint32_t count = above->grams[next].count;
            followers->total += count;
            if (count)
                followers->in_class[smaller(count, COUNT_CLASSES) - 1]++;
        }
        level->first_follower[context + 1] = (uint32_t)next;
    }
    return 0;
}

int counts_make(struct counts *counts, const struct sentences *text, size_t vocabulary_size,
                size_t order, enum count_kind kind)
{
    *counts = (struct counts){.order = order, .level[0].size = 1};
    if (count_occurrences(counts, text, vocabulary_size) < 0)
        return -1;
    for (size_t length = 1; kind == COUNT_PREDECESSORS && length < order; length++)
        count_predecessors(&counts->level[length], &counts->level[length + 1]);
    for (size_t length = 0; length < order; length++)
        if (link_followers(&counts->level[length], &counts->level[length + 1], &counts->arena) < 0)
            return -1;
    return 0;
}

void counts_free(struct counts *counts)
{
    for (size_t length = 1; length <= counts->order; length++)
        free(counts->level[length].grams);
    arena_free(&counts->arena);
    *counts = (struct counts){0};
}

/* The gram that extends `context`, which is in `level` and has followers, by `word`; or NULL. */
static const struct gram *find_follower(const struct level *level, uint32_t context, uint32_t word)
{
    const struct gram *first = level[1].grams + level->first_follower[context];
    size_t count = level->first_follower[context + 1] - level->first_follower[context];
    for (; count > 1; count -= count / 2)
        first += first[count / 2].word <= word ? count / 2 : 0;
    return first->word == word ? first : NULL;
}

size_t counts_advance(const struct counts *counts, struct history *history, uint32_t token,
                      struct evidence evidence[MOST_ORDER])
{
    uint32_t word = token == WORD_ABSENT ? WORD_UNKNOWN : token;
    struct history before = *history;
    *history = (struct history){.longest = 1, .gram[1] = word};
    evidence[0] = (struct evidence){counts->level[1].grams[word].count, *counts->level->followers};
    if (evidence[0].count == 0)
        return 0;

    size_t length = 1;
    for (; length <= before.longest && length < counts->order; length++) {
        const struct level *level = &counts->level[length];
        uint32_t context = before.gram[length];
        if (level->followers[context].total == 0)
            break;
        /* A gram whose suffix was not counted cannot have been. */
        const struct gram *gram =
            history->longest == length ? find_follower(level, context, word) : NULL;
        if (gram)
            history->gram[++history->longest] = (uint32_t)(gram - level[1].grams);
        evidence[length] = (struct evidence){gram ? gram->count : 0, level->followers[context]};
    }
    return token == WORD_ABSENT ? 0 : length;
}
