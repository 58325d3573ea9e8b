/*
 * Plain or gzipped text, read as sentences of numbered words.
 *
 * A line is a sentence, and its words are the runs of bytes between blanks. Sentences own their
 * tokens and borrow the path. The vocabulary is the caller's. Errors name the file.
 */
#ifndef LM_SENTENCES_H
#define LM_SENTENCES_H

#include "base/names.h"

/* The first places of every vocabulary: <unk>, <s> and </s>. */
enum { WORD_UNKNOWN, WORD_BEGIN, WORD_END, FIRST_PLAIN_WORD };

enum { MOST_WORD_BYTES = 4096, MOST_WORDS = 1 << 30 };
#define MOST_TOKENS UINT32_MAX

/* A word that the vocabulary lacks. It differs from an <unk> that is written in the text. */
#define WORD_ABSENT UINT32_MAX

enum vocabulary_mode { VOCABULARY_GROWS, VOCABULARY_FIXED };

struct sentences {
    const char *name; /* for messages */
    size_t count;
    uint32_t *tokens; /* for each sentence: WORD_BEGIN, at least one word, WORD_END */
    size_t token_count, capacity;
};

/* A path of "-" is standard input. A text without a word is refused. Free it even on failure. */
int sentences_read(struct sentences *sentences, const char *path, struct names *vocabulary,
                   enum vocabulary_mode mode);
void sentences_free(struct sentences *sentences);

static inline size_t sentences_words(const struct sentences *sentences)
{
    return sentences->token_count - 2 * sentences->count;
}

#endif
