/* Any PNG, by way of 16-bit RGBA. The stored values are used as they are: no gamma, no profile. */
#include <png.h>
#include <stdlib.h>

#include "base/error.h"
#include "prep/image/decode.h"

enum { PIXEL_BYTES = 8 };

/* What must outlive a longjmp() from libpng. */
struct decoder {
    png_structp png;
    png_infop info;
    png_bytep lines;
};

static void give_up(png_structp png, png_const_charp message)
{
    failure("a damaged PNG: %s", feof(png_get_error_ptr(png)) ? "cut short" : message);
    png_longjmp(png, 1);
}

static void say_nothing(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static double sample_of(png_const_bytep pixel, size_t channel)
{
    return pixel[2 * channel] << 8 | pixel[2 * channel + 1];
}

static void lay_over_white(double *line, png_const_bytep pixel, size_t width)
{
    const double full = 0xffff;
    for (size_t x = 0; x < width; x++, pixel += PIXEL_BYTES) {
        double alpha = sample_of(pixel, 3);
        for (size_t i = 0; i < 3; i++)
            *line++ = (sample_of(pixel, i) * alpha + full * (full - alpha)) / (full * full / 255);
    }
}

static int decode(struct decoder *decoder, struct canvas *canvas, FILE *file)
{
    png_structp png = decoder->png;
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* the canvas has its own */
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL,
                                -1); /* all but the image's own */
    png_read_info(png, decoder->info);
    struct size size = {png_get_image_width(png, decoder->info),
                        png_get_image_height(png, decoder->info)};
    if (canvas_begin(canvas, size, UPRIGHT) < 0)
        return -1;

    png_set_expand_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, decoder->info);

    /* An interlaced image has no line complete before its last pass, so all are kept. */
    size_t kept = passes > 1 ? size.height : 1;
    decoder->lines = allocate(kept, size.width * PIXEL_BYTES);
    if (!decoder->lines)
        return -1;
    for (int pass = 1; pass <= passes; pass++) {
        for (size_t y = 0; y < size.height; y++) {
            png_bytep line = decoder->lines + y % kept * size.width * PIXEL_BYTES;
            png_read_row(png, line, NULL);
            if (pass < passes)
                continue;
            lay_over_white(canvas->line, line, size.width);
            canvas_add_line(canvas);
        }
    }
    png_read_end(png, NULL);
    return 0;
}

static int try_to_decode(struct decoder *decoder, struct canvas *canvas, FILE *file)
{
    if (setjmp(png_jmpbuf(decoder->png)))
        return -1;
    return decode(decoder, canvas, file);
}

int decode_png(struct canvas *canvas, FILE *file)
{
    struct decoder decoder = {
        .png = png_create_read_struct(PNG_LIBPNG_VER_STRING, file, give_up, say_nothing)};
    decoder.info = png_create_info_struct(decoder.png);
    int result = decoder.info ? try_to_decode(&decoder, canvas, file) : failure("out of memory");
    png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
    free(decoder.lines);
    return result;
}
