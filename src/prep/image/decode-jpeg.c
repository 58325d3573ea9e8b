/* Any 8-bit JPEG: gray, colour or CMYK, turned as its Exif segment says. */
#include "prep/image/canvas.h" /* first, because jpeglib.h wants stdio.h */

#include <jpeglib.h>

#include <jerror.h>
#include <setjmp.h>

#include "base/error.h"
#include "prep/image/exif.h"

enum { EXIF_MARKER = JPEG_APP0 + 1 };

/* What must outlive a longjmp() from libjpeg. */
struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
};

static void give_up(j_common_ptr jpeg)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    failure("a damaged or unsupported JPEG: %s", message);
    longjmp(((struct decoder *)jpeg->client_data)->escape, 1);
}

/* After most of its warnings libjpeg goes on with pixels that it has made up. */
static void heed_warning(j_common_ptr jpeg, int level)
{
    if (level < 0 && jpeg->err->msg_code != JWRN_JFIF_MAJOR)
        give_up(jpeg);
}

static enum orientation orientation_of(const struct jpeg_decompress_struct *jpeg)
{
    enum orientation orientation = UPRIGHT;
    for (jpeg_saved_marker_ptr at = jpeg->marker_list; at && !orientation; at = at->next)
        orientation = exif_orientation(at->data, at->data_length);
    return orientation;
}

/* CMYK is stored as Adobe's programs have it: 255 is no ink. */
static void to_rgb(double *line, const JSAMPLE *pixel, size_t width, int components)
{
    for (size_t x = 0; x < width; x++, pixel += components)
        for (size_t i = 0; i < 3; i++)
            *line++ =
                components == 4 ? pixel[i] * pixel[3] / 255.0 : pixel[components == 1 ? 0 : i];
}

static int decode(struct jpeg_decompress_struct *jpeg, struct canvas *canvas, FILE *file)
{
    jpeg_create_decompress(jpeg);
    jpeg_stdio_src(jpeg, file);
    jpeg_save_markers(jpeg, EXIF_MARKER, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return failure("a JPEG of %d components, in no known colours", jpeg->num_components);
    struct size size = {jpeg->image_width, jpeg->image_height};
    if (canvas_begin(canvas, size, orientation_of(jpeg)) < 0)
        return -1;

    jpeg_start_decompress(jpeg);
    JSAMPARRAY line = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE,
                                              jpeg->output_width * jpeg->output_components, 1);
    while (jpeg->output_scanline < jpeg->output_height) {
        jpeg_read_scanlines(jpeg, line, 1);
        to_rgb(canvas->line, line[0], size.width, jpeg->output_components);
        canvas_add_line(canvas);
    }
    jpeg_finish_decompress(jpeg);
    return 0;
}

static int try_to_decode(struct decoder *decoder, struct canvas *canvas, FILE *file)
{
    if (setjmp(decoder->escape))
        return -1;
    return decode(&decoder->jpeg, canvas, file);
}

int decode_jpeg(struct canvas *canvas, FILE *file)
{
    struct decoder decoder = {.jpeg.client_data = &decoder};
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = give_up;
    decoder.errors.emit_message = heed_warning;
    int result = try_to_decode(&decoder, canvas, file);
    jpeg_destroy_decompress(&decoder.jpeg);
    return result;
}
