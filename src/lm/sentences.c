#include "lm/sentences.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"

enum { BLOCK_BYTES = 1 << 16 };

static const char *const markers[FIRST_PLAIN_WORD] = {"<unk>", "<s>", "</s>"};
static const char byte_order_mark[] = "\xef\xbb\xbf";

/* Only one word is ever held as text, so a line may be of any length. */
struct scanner {
    struct sentences *sentences;
    struct names *vocabulary;
    enum vocabulary_mode mode;
    uint64_t line, foreign_line; /* the first that is not UTF-8, or 0 */
    bool in_sentence, after_return;
    size_t length;
    char word[MOST_WORD_BYTES + 1];
};

static int append(struct sentences *sentences, uint32_t token)
{
    if (sentences->token_count == MOST_TOKENS)
        return failure("is past the limit of %" PRIu32 " words and sentence markers", MOST_TOKENS);
    if (sentences->token_count == sentences->capacity &&
        RESERVE(sentences->tokens, sentences->capacity, sentences->token_count + 1) < 0)
        return -1;
    sentences->tokens[sentences->token_count++] = token;
    return 0;
}

static int end_sentence(struct scanner *scanner)
{
    if (!scanner->in_sentence)
        return 0;
    scanner->in_sentence = false;
    scanner->sentences->count++;
    return append(scanner->sentences, WORD_END);
}

/* Opening a converter is slow, and few words need one. */
static bool is_utf8(const char *word)
{
    while (*word && (unsigned char)*word < 0x80)
        word++;
    return !*word || utf8_check(word) == 0;
}

static int look_up(struct scanner *scanner, const char *word, uint32_t *token)
{
    for (*token = 0; word[0] == '<' && *token < FIRST_PLAIN_WORD; ++*token)
        if (strcasecmp(word, markers[*token]) == 0)
            return 0;
    int32_t place = names_find(scanner->vocabulary, word);
    if (place < 0) {
        if (!scanner->foreign_line && !is_utf8(word))
            scanner->foreign_line = scanner->line;
        if (scanner->sentences->token_count == 0 && strcmp(word, "\\data\\") == 0)
            return failure("is an ARPA model, where text is wanted");
    }
    if (place < 0 && scanner->mode == VOCABULARY_GROWS) {
        if (scanner->vocabulary->count == MOST_WORDS)
            return failure("is past the limit of %d different words", MOST_WORDS);
        if ((place = names_add(scanner->vocabulary, word)) < 0)
            return -1;
    }
    *token = place < 0 ? WORD_ABSENT : (uint32_t)place;
    return 0;
}

static int end_word(struct scanner *scanner)
{
    const char *word = scanner->word;
    scanner->word[scanner->length] = '\0';
    scanner->length = 0;
    /* Not only at the start: cat leaves the mark of each file in place. */
    if (word[0] == byte_order_mark[0] && starts_with(word, byte_order_mark))
        word += strlen(byte_order_mark);
    if (!*word)
        return 0;

    uint32_t token;
    if (look_up(scanner, word, &token) < 0)
        return -1;
    if (token == WORD_BEGIN || token == WORD_END)
        return end_sentence(scanner);
    if (!scanner->in_sentence && append(scanner->sentences, WORD_BEGIN) < 0)
        return -1;
    scanner->in_sentence = true;
    return append(scanner->sentences, token);
}

static int take_blank(struct scanner *scanner, unsigned char blank)
{
    if (blank == '\0')
        return failure("line %" PRIu64 " holds a zero byte, so this is not plain text; "
                       "save it as UTF-8 text",
                       scanner->line);
    bool second_of_pair = blank == '\n' && scanner->after_return && scanner->length == 0;
    scanner->after_return = blank == '\r';
    if (end_word(scanner) < 0)
        return -1;
    if ((blank != '\n' && blank != '\r') || second_of_pair)
        return 0;
    scanner->line++;
    return end_sentence(scanner);
}

static int take_block(struct scanner *scanner, const unsigned char *at, const unsigned char *end)
{
    for (;; at++) {
        size_t length = scanner->length;
        for (; at<end && * at> ' ' && length < MOST_WORD_BYTES; at++)
            scanner->word[length++] = (char)*at;
        scanner->length = length;
        if (at == end)
            return 0;
        if (*at > ' ')
            return failure("line %" PRIu64 " has a word past the limit of %d bytes; "
                           "words need blanks between them",
                           scanner->line, MOST_WORD_BYTES);
        if (take_blank(scanner, *at) < 0)
            return -1;
    }
}

static int scan(struct scanner *scanner, gzFile file)
{
    struct progress progress;
    progress_start(&progress, "words", 0, 0);
    unsigned char block[BLOCK_BYTES];
    for (int size; (size = gzread(file, block, sizeof block)) > 0;) {
        if (take_block(scanner, block, block + size) < 0)
            return -1;
        progress_update(&progress, sentences_words(scanner->sentences), "");
    }
    progress_clear();

    int cause;
    gzerror(file, &cause);
    if (cause == Z_ERRNO)
        return failure_errno("cannot read");
    if (cause != Z_OK)
        return failure("the gzip data is %s", cause == Z_BUF_ERROR ? "cut short" : "damaged");
    if (take_blank(scanner, '\n') < 0)
        return -1;
    return scanner->sentences->count ? 0 : failure("holds no words");
}

int sentences_read(struct sentences *sentences, const char *path, struct names *vocabulary,
                   enum vocabulary_mode mode)
{
    bool standard = strcmp(path, "-") == 0;
    *sentences = (struct sentences){.name = standard ? "standard input" : path};
    if (standard && isatty(STDIN_FILENO))
        return failure_as(STATUS_USAGE, "standard input is a terminal; name a file, or try --help");
    for (size_t i = vocabulary->count; i < FIRST_PLAIN_WORD; i++)
        if (names_add(vocabulary, markers[i]) < 0)
            return -1;

    gzFile file = standard ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (!file)
        return failure_errno("%s: cannot open", sentences->name);
    struct scanner scanner = {sentences, vocabulary, mode, .line = 1};
    int result = scan(&scanner, file);
    gzclose(file);
    if (result < 0)
        return failure_in("%s", sentences->name);
    /* Any bytes make a word, but texts in two encodings would share none of their accented ones. */
    if (scanner.foreign_line)
        warning("%s: line %" PRIu64 " is not UTF-8; words match only where their bytes do",
                sentences->name, scanner.foreign_line);
    return 0;
}

void sentences_free(struct sentences *sentences)
{
    free(sentences->tokens);
    *sentences = (struct sentences){0};
}
