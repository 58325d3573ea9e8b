/* Any 8-bit JPEG: gray, colour or CMYK, turned as its Exif segment says. */
#include "prep/image/decode.h" /* first, because jpeglib.h wants stdio.h */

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
    const unsigned char *bytes;
    size_t size;
};

static void give_up(j_common_ptr jpeg)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    failure("a damaged or unsupported JPEG: %s", message);
    longjmp(((struct decoder *)jpeg->client_data)->escape, 1);
}

/*
 * Bytes before a marker that nothing accounts for. After a scan they are how damage shows, since
 * the decoder loses its place and ends early, unless they are all zeros.
 */
static bool is_padding(const struct decoder *decoder)
{
    if (decoder->jpeg.input_scan_number == 0)
        return true;
    const unsigned char *marker = decoder->jpeg.src->next_input_byte;
    size_t count = (size_t)decoder->errors.msg_parm.i[0];
    while (count && marker > decoder->bytes && *--marker == 0)
        count--;
    return count == 0;
}

/* After most of its warnings libjpeg goes on with pixels that it has made up. */
static void heed_warning(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    bool harmless = code == JWRN_JFIF_MAJOR ||
                    code == JWRN_NOT_SEQUENTIAL || /* fields that such a scan does not use */
                    (code == JWRN_EXTRANEOUS_DATA && is_padding(jpeg->client_data));
    if (level < 0 && !harmless)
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

static int decode(struct decoder *decoder, struct canvas *canvas)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, decoder->bytes, decoder->size);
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

static int try_to_decode(struct decoder *decoder, struct canvas *canvas)
{
    if (setjmp(decoder->escape))
        return -1;
    return decode(decoder, canvas);
}

int decode_jpeg(struct canvas *canvas, const unsigned char *bytes, size_t size)
{
    struct decoder decoder = {.jpeg.client_data = &decoder, .bytes = bytes, .size = size};
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = give_up;
    decoder.errors.emit_message = heed_warning;
    int result = try_to_decode(&decoder, canvas);
    jpeg_destroy_decompress(&decoder.jpeg);
    return result;
}
