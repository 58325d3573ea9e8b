/*
 * From an image file to a canvas. The file or its bytes are borrowed, and errors do not name it.
 */
#ifndef PREP_IMAGE_DECODE_H
#define PREP_IMAGE_DECODE_H

#include <stdio.h>

#include "prep/image/canvas.h"

/* By content, because names often lie. */
int decode_image(struct canvas *canvas, FILE *file);

int decode_png(struct canvas *canvas, FILE *file);
int decode_jpeg(struct canvas *canvas, const unsigned char *bytes, size_t size);
int decode_webp(struct canvas *canvas, const unsigned char *bytes, size_t size);

#endif
