#include "base/input.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/claims.h"
#include "base/error.h"
#include "base/json.h"
#include "base/output.h"
#include "base/text.h"

enum { BLOCK_BYTES = 1 << 16 };

const char *input_encoding;

static struct {
    const char *prefix, *name;
} alias;

void input_set_alias(const char *prefix, const char *name)
{
    alias.prefix = prefix;
    alias.name = name;
}

const char *input_name(const char *path)
{
    if (alias.prefix && starts_with(path, alias.prefix))
        return alias.name;
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

int open_descriptor(const char *path)
{
    static atomic_bool standard_input_taken;
    bool standard = strcmp(path, "-") == 0;
    if (standard && atomic_exchange(&standard_input_taken, true))
        return failure_as(STATUS_USAGE, "cannot hold two inputs; name a file");
    if (standard && isatty(STDIN_FILENO))
        return failure_as(STATUS_USAGE, "is a terminal; name a file, or try --help");
    if (claims_check_input(path) < 0)
        return -1;
    int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    return descriptor < 0 ? failure_errno("cannot open") : descriptor;
}

static int spool(int from)
{
    FILE *copy = scratch_open();
    if (!copy)
        return -1;
    char bytes[BLOCK_BYTES];
    ssize_t size;
    while ((size = read(from, bytes, sizeof bytes)) > 0 && fwrite(bytes, (size_t)size, 1, copy))
        continue;
    int descriptor = -1;
    if (size < 0)
        failure_errno("cannot read");
    else if (size > 0 || fflush(copy) != 0 || (descriptor = dup(fileno(copy))) < 0)
        scratch_failure();
    fclose(copy);
    if (descriptor >= 0)
        lseek(descriptor, 0, SEEK_SET);
    return descriptor;
}

int open_seekable(const char *path, bool *piped)
{
    int descriptor = open_descriptor(path);
    if (descriptor < 0)
        return -1;
    *piped = lseek(descriptor, 0, SEEK_CUR) != 0;
    if (!*piped)
        return descriptor;
    int copy = spool(descriptor);
    close(descriptor);
    return copy;
}

static int open_decoder(struct input *input)
{
    input->decoder = iconv_open("UTF-8", input_encoding);
    if ((intptr_t)input->decoder == -1)
        return failure_as(STATUS_USAGE, "--encoding: '%s' is not among those of iconv --list",
                          input_encoding);
    if (!(input->encoded = allocate(BLOCK_BYTES, 1)))
        iconv_close(input->decoder);
    return input->encoded ? 0 : -1;
}

int input_open(struct input *input, const char *path, enum input_mode mode)
{
    *input = (struct input){.name = input_name(path), .mode = mode, .block = malloc(BLOCK_BYTES)};
    if (input_encoding && open_decoder(input) < 0)
        return -1;
    bool piped;
    int descriptor = mode == INPUT_AGAIN ? open_seekable(path, &piped) : open_descriptor(path);
    if (descriptor < 0)
        return -1;
    input->file = unpacker_open(descriptor);
    return input->file && input->block ? 0 : failure("out of memory");
}

int input_rewind(struct input *input)
{
    input->line = input->next = input->end = input->encoded_size = 0;
    input->failed = false;
    if (input->encoded)
        iconv(input->decoder, NULL, NULL, NULL, NULL);
    return unpacker_rewind(input->file);
}

void input_close(struct input *input)
{
    unpacker_close(input->file);
    if (input->encoded)
        iconv_close(input->decoder);
    free(input->encoded);
    free(input->block);
    buffer_free(&input->text);
    *input = (struct input){0};
}

/* The number of bytes that it has put in the block, which is 0 at the end. */
static ssize_t decode_block(struct input *input)
{
    size_t room = BLOCK_BYTES;
    /* A pipe may give less than one character at a time. */
    for (ssize_t size = 1; size > 0 && room == BLOCK_BYTES;) {
        size_t wanted = BLOCK_BYTES - input->encoded_size;
        char *from = input->encoded, *to = (char *)input->block;
        size = wanted ? unpacker_read(input->file, from + input->encoded_size, wanted) : 0;
        if (size < 0)
            return -1;
        input->encoded_size += (size_t)size;
        /* What is cut off, does not fit or is not valid stays behind. At the end, flush. */
        iconv(input->decoder, input->encoded_size ? &from : NULL, &input->encoded_size, &to, &room);
        memmove(input->encoded, from, input->encoded_size);
    }
    if (room == BLOCK_BYTES && input->encoded_size)
        return failure("is not %s near line %" PRIu64 "; see --encoding", input_encoding,
                       (uint64_t)larger(input->line, 1));
    return (ssize_t)(BLOCK_BYTES - room);
}

int input_peek(struct input *input)
{
    if (input->next < input->end)
        return input->block[input->next];
    if (input->failed)
        return EOF;
    ssize_t size = input->encoded ? decode_block(input)
                                  : unpacker_read(input->file, input->block, BLOCK_BYTES);
    input->next = 0;
    input->end = size > 0 ? (size_t)size : 0;
    input->failed = size < 0;
    return size > 0 ? input->block[0] : EOF;
}

int input_byte(struct input *input)
{
    int byte = input_peek(input);
    input->next += byte != EOF;
    return byte;
}

int input_read(struct input *input, void *bytes, size_t size)
{
    for (size_t done = 0, length; done < size; done += length) {
        if (input_peek(input) == EOF)
            return input->failed ? -1 : failure("cut short");
        length = smaller(size - done, input->end - input->next);
        memcpy((char *)bytes + done, input->block + input->next, length);
        input->next += length;
    }
    return 0;
}

int input_fill(struct input *input, struct buffer *buffer, size_t size)
{
    buffer->size = 0;
    do {
        size_t length = smaller(size - buffer->size, BLOCK_BYTES);
        void *bytes = buffer_extend(buffer, length);
        if (!bytes || input_read(input, bytes, length) < 0)
            return -1;
    } while (buffer->size < size);
    return 0;
}

int input_expect_end(struct input *input)
{
    if (input_peek(input) != EOF)
        return failure("holds more than its header says");
    return input->failed ? -1 : 0;
}

static bool ends_line(int byte)
{
    return byte == '\n' || byte == '\r';
}

static int extend_line(struct input *input, unsigned char *bytes, size_t length)
{
    size_t room = MOST_LINE_BYTES - input->text.size;
    for (unsigned char *zero = bytes; (zero = memchr(zero, '\0', length - (size_t)(zero - bytes)));
         *zero = '?')
        if (!input->forgiving)
            return failure("line %" PRIu64 " holds a zero byte, so this is not plain text; "
                           "save it as UTF-8, or give nn-prep --encoding UTF-16",
                           input->line);
    if (length > room && !input->forgiving)
        return failure("line %" PRIu64 " is past the limit of %d MiB", input->line,
                       MOST_LINE_BYTES >> 20);
    return buffer_append(&input->text, bytes, smaller(length, room));
}

static void finish_return(struct input *input)
{
    if (input->after_return && input_peek(input) == '\n')
        input->next++;
    input->after_return = false;
}

int input_line(struct input *input, char **line)
{
    struct buffer *text = &input->text;
    finish_return(input);
    if (input_peek(input) == EOF)
        return input->failed ? -1 : 0;
    input->line++;
    text->size = 0;
    for (int byte; (byte = input_peek(input)) != EOF && !ends_line(byte);) {
        unsigned char *start = input->block + input->next;
        size_t length = 0, available = input->end - input->next;
        while (length < available && !ends_line(start[length]))
            length++;
        if (extend_line(input, start, length) < 0)
            return -1;
        input->next += length;
    }
    input->after_return = input_byte(input) == '\r';
    if (input->mode != INPUT_LIVE)
        finish_return(input);
    if (input->failed || buffer_append(text, "", 1) < 0)
        return -1;
    *line = text->bytes + (starts_with(text->bytes, "\xef\xbb\xbf") ? 3 : 0);
    return 1;
}

bool advise_encoding(const char *text)
{
    char cause[ERROR_SIZE]; /* a check that fails takes the last failure's place */
    enum status status = error_status();
    snprintf(cause, sizeof cause, "%s", error_message());
    if (utf8_check(text) == 0)
        return false;
    error_record(status, "%s; the text is not UTF-8, so give its --encoding, such as WINDOWS-1252",
                 cause);
    return true;
}

char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]);)
        text[--length] = '\0';
    return text;
}
