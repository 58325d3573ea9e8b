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

/*
 * A kill may have cut the last line, which is then dropped. Moves `header` past the lines of it
 * that are there, and gives the size of all the whole lines.
 */
static int read_lines(struct journal *journal, const char **header, size_t parameter_count,
                      off_t *whole)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t stored;
    int result = 0;
    for (size_t i = 0; result == 0 && (stored = getline(&line, &capacity, journal->stream)) > 0;
         i++) {
        size_t size = drop_return(line, stored);
        bool in_header = i < COUNT_OF(mismatches);
        if (in_header && (strlen(line) < size || !starts_with(*header, line)))
            result = failure("%s", mismatches[i]);
        else if (line[size - 1] != '\n')
            break;
        else if (in_header)
            *header += size;
        else if (size > 1 && read_row(journal, line, parameter_count) < 0)
            result = failure_in("line %zu", i + 1);
        *whole += stored;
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
    off_t whole = 0;
    if (read_lines(journal, &header, parameter_count, &whole) < 0)
        return failure_in("%s", path);
    if (ftruncate(fileno(journal->stream), whole) < 0 || fseeko(journal->stream, 0, SEEK_END) < 0)
        return failure_errno("%s", path);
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
