/*
 * Which way up a photograph is. Cameras store lines as the sensor lay, and note the turn in Exif.
 */
#ifndef PREP_IMAGE_EXIF_H
#define PREP_IMAGE_EXIF_H

#include "prep/image/canvas.h"

/* From a JPEG's APP1 segment or a WebP's EXIF chunk, borrowed. UPRIGHT where it is in doubt. */
enum orientation exif_orientation(const unsigned char *segment, size_t size);

#endif
