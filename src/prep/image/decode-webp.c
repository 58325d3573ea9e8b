/* A still WebP, lossy or lossless, turned as its Exif chunk says. */
#include <string.h>
#include <webp/decode.h>

#include "base/error.h"
#include "prep/image/decode.h"
#include "prep/image/exif.h"

enum { FIRST_CHUNK = 12, CHUNK_HEADER_BYTES = 8, PIXEL_BYTES = 4 };

static enum orientation orientation_of(const unsigned char *bytes, size_t size)
{
    for (size_t at = FIRST_CHUNK; at + CHUNK_HEADER_BYTES <= size;) {
        const unsigned char *chunk = bytes + at;
        size_t length = chunk[4] | chunk[5] << 8 | chunk[6] << 16 | (size_t)chunk[7] << 24;
        at += CHUNK_HEADER_BYTES;
        if (memcmp(chunk, "EXIF", 4) == 0)
            return exif_orientation(bytes + at, smaller(length, size - at));
        at += round_up(length, 2);
    }
    return UPRIGHT;
}

static int give_up(VP8StatusCode status)
{
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return failure("out of memory");
    return failure("a damaged WebP%s", status == VP8_STATUS_NOT_ENOUGH_DATA ? ": cut short" : "");
}

static void lay_over_white(double *line, const uint8_t *pixel, size_t width)
{
    for (size_t x = 0; x < width; x++, pixel += PIXEL_BYTES)
        for (size_t i = 0; i < 3; i++)
            *line++ = (pixel[i] * pixel[3] + 255 * (255 - pixel[3])) / 255.0;
}

int decode_webp(struct canvas *canvas, const unsigned char *bytes, size_t size)
{
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return failure("libwebp is not the release that this was built with");
    VP8StatusCode status = WebPGetFeatures(bytes, size, &config.input);
    if (status != VP8_STATUS_OK)
        return give_up(status);
    if (config.input.has_animation)
        return failure("is an animated WebP, which cannot be read; save one frame of it");
    struct size stored = {(size_t)config.input.width, (size_t)config.input.height};
    if (canvas_begin(canvas, stored, orientation_of(bytes, size)) < 0)
        return -1;

    config.output.colorspace = MODE_RGBA;
    status = WebPDecode(bytes, size, &config);
    const WebPRGBABuffer *image = &config.output.u.RGBA;
    for (size_t y = 0; status == VP8_STATUS_OK && y < stored.height; y++) {
        lay_over_white(canvas->line, image->rgba + y * (size_t)image->stride, stored.width);
        canvas_add_line(canvas);
    }
    WebPFreeDecBuffer(&config.output);
    return status == VP8_STATUS_OK ? 0 : give_up(status);
}
