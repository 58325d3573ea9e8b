#include "lm/sentences.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/gzip.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/progress.h"

enum { BLOCK_BYTES = 1 << 16, WIDEST_BLANK = 3 };

static const char *const markers[FIRST_PLAIN_WORD] = {"<unk>", "<s>", "</s>"};

/* Only one word is ever held as text, so a line may be of any length. */
struct scanner {
    struct sentences *sentences;
    struct names *vocabulary;
    enum vocabulary_mode mode;
    uint64_t line, foreign_line; /* the first that is not UTF-8, or 0 */
    bool in_sentence, after_return;
    size_t length;
    uint32_t recent; /* the word's last bytes, the newest lowest */
    char word[MOST_WORD_BYTES + WIDEST_BLANK];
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

static int too_long(const struct scanner *scanner)
{
    return failure("line %" PRIu64 " has a word past the limit of %d bytes; "
                   "words need blanks between them",
                   scanner->line, MOST_WORD_BYTES);
}

static int end_word(struct scanner *scanner)
{
    size_t length = scanner->length;
    scanner->length = scanner->recent = 0;
    if (length == 0)
        return 0;
    if (length > MOST_WORD_BYTES)
        return too_long(scanner);
    scanner->word[length] = '\0';

    uint32_t token;
    if (look_up(scanner, scanner->word, &token) < 0)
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

/*
 * The length of the blank beyond ASCII that these bytes of UTF-8 end in, or 0: U+00A0, U+2000 to
 * U+200A, U+202F, U+205F and U+3000, and the byte-order mark, which cat leaves in mid-file.
 */
static size_t wide_blank(uint32_t recent)
{
    uint32_t three = recent & 0xffffff;
    if ((three >= 0xe28080 && three <= 0xe2808a) || three == 0xe280af || three == 0xe2819f ||
        three == 0xe38080 || three == 0xefbbbf)
        return 3;
    return (recent & 0xffff) == 0xc2a0 ? 2 : 0;
}

static int take_byte(struct scanner *scanner, unsigned char byte)
{
    if (byte <= ' ')
        return take_blank(scanner, byte);
    if (scanner->length == sizeof scanner->word)
        return too_long(scanner);
    scanner->word[scanner->length++] = (char)byte;
    scanner->recent = scanner->recent << 8 | byte;
    size_t blank = byte < 0x80 ? 0 : wide_blank(scanner->recent);
    scanner->length -= blank;
    return blank ? take_blank(scanner, ' ') : 0;
}

static int scan(struct scanner *scanner, gzFile file)
{
    struct progress progress;
    progress_start(&progress, "words", 0, 0);
    unsigned char block[BLOCK_BYTES];
    for (int size; (size = gzread(file, block, sizeof block)) > 0;) {
        for (int i = 0; i < size; i++)
            if (take_byte(scanner, block[i]) < 0)
                return -1;
        progress_update(&progress, sentences_words(scanner->sentences), "");
    }
    progress_clear();

    if (gzip_check_end(file) < 0 || take_blank(scanner, '\n') < 0)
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
