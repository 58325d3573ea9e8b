#include "prep/image/exif.h"

#include <string.h>

enum { PREFIX_BYTES = 6, TIFF_MAGIC = 42, ENTRY_BYTES = 12, ORIENTATION_TAG = 0x112 };

/* By the tag's value. */
static const enum orientation orientations[] = {
    [1] = UPRIGHT,
    [2] = MIRRORED,
    [3] = MIRRORED | UPSIDE_DOWN,
    [4] = UPSIDE_DOWN,
    [5] = TRANSPOSED,
    [6] = TRANSPOSED | MIRRORED,
    [7] = TRANSPOSED | MIRRORED | UPSIDE_DOWN,
    [8] = TRANSPOSED | UPSIDE_DOWN,
};

/* The segment holds a small TIFF file, whose first byte gives its byte order. */
struct tiff {
    const unsigned char *bytes;
    size_t size;
};

/* 0 past the end. */
static size_t number_at(struct tiff tiff, size_t offset, size_t length)
{
    size_t number = 0;
    for (size_t i = 0; offset + length <= tiff.size && i < length; i++)
        number = number << 8 | tiff.bytes[offset + (tiff.bytes[0] == 'M' ? i : length - 1 - i)];
    return number;
}

enum orientation exif_orientation(const unsigned char *segment, size_t size)
{
    size_t prefix =
        size >= PREFIX_BYTES && memcmp(segment, "Exif\0", PREFIX_BYTES) == 0 ? PREFIX_BYTES : 0;
    struct tiff tiff = {segment + prefix, size - prefix};
    if (!prefix && number_at(tiff, 2, 2) != TIFF_MAGIC)
        return UPRIGHT;
    size_t directory = number_at(tiff, 4, 4), count = number_at(tiff, directory, 2);
    for (size_t i = 0; i < count; i++) {
        size_t entry = directory + 2 + i * ENTRY_BYTES, value = number_at(tiff, entry + 8, 2);
        if (number_at(tiff, entry, 2) == ORIENTATION_TAG && value < COUNT_OF(orientations))
            return orientations[value];
    }
    return UPRIGHT;
}
