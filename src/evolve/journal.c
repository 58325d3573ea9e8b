#include "evolve/journal.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define SIGNATURE "# nn-evolve journal 1\n"
#define SUCCESS "ok"

/* What it means when each line of the header is not the one expected. */
static const char *const mismatches[] = {
    "is not a journal of nn-evolve",
    "is the journal of another command; remove it, or name another",
    "is the journal of other parameters; remove it, or name another",
};

static char *make_header(char *const *words, size_t word_count, const struct names *parameters)
{
    char *header = NULL;
    size_t size;
    FILE *stream = open_memstream(&header, &size);
    if (!stream)
        return NULL;
    fputs(SIGNATURE "# command", stream);
    for (size_t i = 0; i < word_count; i++) {
        fputc('\t', stream);
        put_field(stream, words[i]);
    }
    fputc('\n', stream);
    for (size_t i = 0; i < parameters->count; i++)
        fprintf(stream, "%s\t", parameters->name[i]);
    fputs("value\toutcome\n", stream);
    fclose(stream);
    return header;
}

int32_t journal_place(struct journal *journal, const char *key)
{
    size_t known = journal->keys.count;
    if (RESERVE(journal->values, journal->capacity, known + 1) < 0)
        return -1;
    journal->values[known] = NAN;
    return names_add(&journal->keys, key);
}

static int read_row(struct journal *journal, char *line, size_t parameter_count)
{
    char *rest = line;
    for (size_t i = 0; rest && i < parameter_count; i++)
        rest = strchr(rest + 1, '\t');
    if (!rest)
        return failure("is damaged");
    *rest++ = '\0';
    const char *text = strsep(&rest, "\t");
    double value = NAN;
    if (!rest ||
        (strcmp(rest, SUCCESS "\n") == 0 ? !parse_real(text, &value) : strcmp(text, "nan")))
        return failure("is damaged");
    int32_t place = journal_place(journal, line);
    if (place < 0)
        return -1;
    journal->values[place] = value;
    return 0;
}

/* An editor may have left CR LF. Returns the size that is left. */
static size_t drop_return(char *line, size_t size)
{
    if (size < 2 || strcmp(line + size - 2, "\r\n") != 0)
        return size;
    memcpy(line + size - 2, "\n", 2);
    return size - 1;
}

/* Journals of version 0.1.0 have a single backslash where put_field() writes two. */
static bool begins_header(const char *header, const char *line)
{
    if (starts_with(header, line))
        return true;
    for (; *line && *line == *header; line++)
        header += starts_with(header, "\\\\") ? 2 : 1;
    return *line == '\0';
}

/*
 * Gives the size of what is worth keeping. That leaves out a last line which a kill has cut, and a
 * header with no rows, such as a mistyped command leaves.
 */
static int read_lines(struct journal *journal, const char *header, size_t parameter_count,
                      off_t *kept)
{
    char *line = NULL;
    const char *mismatch = NULL;
    size_t capacity = 0;
    ssize_t size;
    int result = 0;
    for (size_t i = 0; result == 0 && (size = getline(&line, &capacity, journal->stream)) > 0;
         i++) {
        size = drop_return(line, size);
        if (i < COUNT_OF(mismatches)) {
            if (!mismatch && (strlen(line) < (size_t)size || !begins_header(header, line)))
                mismatch = mismatches[i];
            if (mismatch && i == 0)
                result = failure("%s", mismatch);
            header = strchr(header, '\n') + 1;
        } else if (mismatch) {
            result = failure("%s", mismatch);
        } else if (line[size - 1] == '\n') {
            if (size > 1 && read_row(journal, line, parameter_count) < 0)
                result = failure_in("line %zu", i + 1);
            *kept = ftello(journal->stream);
        }
    }
    free(line);
    return result == 0 && ferror(journal->stream) ? failure("%s", strerror(errno)) : result;
}

static int save(const struct journal *journal)
{
    if (fflush(journal->stream) != 0 || fdatasync(fileno(journal->stream)) < 0)
        return failure_errno("%s", journal->path);
    return 0;
}

static int resume(struct journal *journal, const char *header, size_t parameter_count)
{
    const char *path = journal->path;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return failure("%s: a journal must be a regular file", path);
    if (!(journal->stream = fopen(path, "a+e")))
        return failure_errno("%s", path);
    if (flock(fileno(journal->stream), LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? failure("%s: another search is using it", path)
                                    : failure_errno("%s: cannot lock it", path);
    off_t kept = 0;
    if (read_lines(journal, header, parameter_count, &kept) < 0)
        return failure_in("%s", path);
    if (ftruncate(fileno(journal->stream), kept) < 0 || fseeko(journal->stream, 0, SEEK_END) < 0)
        return failure_errno("%s", path);
    if (kept == 0)
        fputs(header, journal->stream);
    return save(journal);
}

int journal_open(struct journal *journal, const char *path, char *const *words, size_t word_count,
                 const struct names *parameters)
{
    journal->path = path;
    char *header = make_header(words, word_count, parameters);
    int result = header ? resume(journal, header, parameters->count) : failure_errno("%s", path);
    free(header);
    return result;
}

int journal_record(struct journal *journal, size_t place, double value, const char *cause)
{
    journal->values[place] = value;
    if (!journal->stream)
        return 0;
    fprintf(journal->stream, "%s\t%s\t%s\n", journal->keys.name[place],
            *cause ? "nan" : double_text(value).text, *cause ? cause : SUCCESS);
    return save(journal);
}

void journal_close(struct journal *journal)
{
    if (journal->stream)
        fclose(journal->stream);
    names_free(&journal->keys);
    free(journal->values);
}
