/*
 * nn-prep image: PNG, JPEG and WebP files to rows of one shape. The options are borrowed.
 */
#ifndef PREP_IMAGE_IMAGE_H
#define PREP_IMAGE_IMAGE_H

#include "prep/corpus.h"
#include "prep/image/canvas.h"
#include "prep/job.h"

struct image_options {
    struct corpus_options corpus;
    struct size size; /* zeros for the files' own */
    int fit;
    bool gray;
};

int prep_image(struct job *job, const struct image_options *options);

#endif
