#include "prep/image/decode.h"

#include "base/error.h"

enum { BLOCK_BYTES = 1 << 16 };

static const struct format {
    const char *name;
    const char *signature; /* "." is any byte */
    int (*decode)(struct canvas *canvas, const unsigned char *bytes, size_t size);
} formats[] = {
    {"JPEG", "\xff\xd8", decode_jpeg},
    {"WebP", "RIFF....WEBP", decode_webp},
    {"AVIF", "....ftypavi", NULL},
    {"BMP", "BM", NULL},
    {"GIF", "GIF8", NULL},
    {"HEIC", "....ftyphe", NULL},
    {"HEIF (HEIC or AVIF)", "....ftypm.f1", NULL},
    {"HTML", "<!DOCTYPE html", NULL},
    {"HTML", "<html", NULL},
    {"JPEG 2000", "....jP  ", NULL},
    {"JPEG XL", "....JXL ", NULL},
    {"JPEG XL", "\xff\n", NULL},
    {"PAM", "P7", NULL},
    {"PBM", "P1", NULL},
    {"PBM", "P4", NULL},
    {"PDF", "%PDF", NULL},
    {"PGM", "P2", NULL},
    {"PGM", "P5", NULL},
    {"PPM", "P3", NULL},
    {"PPM", "P6", NULL},
    {"PSD", "8BPS", NULL},
    {"SVG", "<svg", NULL},
    {"TIFF", "II*", NULL},
    {"TIFF", "II+", NULL},
    {"TIFF", "MM.*", NULL},
    {"TIFF", "MM.+", NULL},
};

static bool begins_with(const struct buffer *file, const char *signature)
{
    for (size_t i = 0; signature[i]; i++)
        if (i == file->size || (signature[i] != '.' && signature[i] != file->bytes[i]))
            return false;
    return true;
}

static int read_block(struct buffer *contents, FILE *file)
{
    void *block = buffer_extend(contents, BLOCK_BYTES);
    if (!block)
        return -1;
    contents->size -= BLOCK_BYTES - fread(block, 1, BLOCK_BYTES, file);
    return ferror(file) ? failure_errno("cannot read") : 0;
}

static int decode_whole(struct canvas *canvas, FILE *file, struct buffer *contents)
{
    if (read_block(contents, file) < 0)
        return -1;
    const struct format *format = formats;
    while (!begins_with(contents, format->signature))
        if (++format == formats + COUNT_OF(formats))
            return failure(contents->size ? "is not PNG, JPEG or WebP" : "is empty");
    if (!format->decode)
        return failure("is %s, which cannot be read; convert it to PNG, JPEG or WebP",
                       format->name);
    while (!feof(file))
        if (read_block(contents, file) < 0)
            return -1;
    return format->decode(canvas, (const unsigned char *)contents->bytes, contents->size);
}

int decode_image(struct canvas *canvas, FILE *file)
{
    /* A PNG may be as large as its pixels, so it alone is read as it is decoded. */
    if (ungetc(getc(file), file) == 0x89)
        return decode_png(canvas, file);
    struct buffer contents = {0};
    int result = decode_whole(canvas, file, &contents);
    buffer_free(&contents);
    return result;
}
