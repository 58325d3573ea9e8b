/* The sizes of an even gray image, and then an Exif segment by which it is turned. */
#include <stdlib.h>

#include "harness.h"
#include "prep/image/exif.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    struct size stored = {1 + take_byte(&bytes) % 32, 1};
    struct canvas canvas = {.channels = take_byte(&bytes) % 2 ? 3 : 1};
    stored.height += take_byte(&bytes) % 32;
    canvas.wanted.width = take_byte(&bytes) % 32;
    canvas.wanted.height = 1 + take_byte(&bytes) % 32;
    if (canvas_begin(&canvas, stored, exif_orientation(bytes.data, bytes.size)) < 0)
        abort();
    for (size_t y = 0; y < stored.height; y++) {
        for (size_t i = 0; i < 3 * stored.width; i++)
            canvas.line[i] = 77;
        canvas_add_line(&canvas);
    }
    for (size_t i = 0; i < canvas.size.width * canvas.size.height * canvas.channels; i++)
        if (canvas.pixels[i] != 77)
            abort();
    canvas_free(&canvas);
    return 0;
}
