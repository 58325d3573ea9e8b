/*
 * What conv.c shares with its two ways to multiply. It lays a group of images out with borders,
 * and asks for a band of their windows at a time. The back end's arena owns every array.
 */
#ifndef BACKEND_CPU_CONV_H
#define BACKEND_CPU_CONV_H

#include "backend/cpu/network.h"

/* What each thread works in. */
struct conv_scratch {
    float *images, *image_gradient; /* a group's, with their borders */
    float *unpooled;                /* a band's outputs, or their gradient */
    float *sums; /* of the weights' gradient and then the bias's, over this thread's images */
    struct matrix patches, gradient; /* a band's, for im2col */
    float *panels;                   /* a band's gradient, for the direct way */
};

struct conv {
    const struct conv_method *forward, *backward;
    size_t pixels;      /* rows of the product, for one image */
    size_t group, band; /* images, and rows of the product, that are taken at once */
    size_t image_size;  /* with its border */
    size_t inside;      /* where the image proper begins in that */
    struct grid patch;
    uint32_t *corners; /* of a group's patches */
    uint8_t *argmax;   /* of the pooling */
    struct conv_scratch *scratches;

    /* For the direct way. */
    uint32_t *taps;               /* a patch's values, from its corner */
    uint32_t *by_filter, *by_row; /* multiples of 1, and of the number of filters */
    float *own_filters;           /* where the weights never change; else NULL */
};

struct conv_method {
    void (*create)(struct backend *backend, struct node *node);
    /* The whole team calls it, before the first band of a pass. It may be NULL. */
    void (*begin)(const struct worker *worker, const struct node *node, bool backward);
    void (*forward)(const struct worker *worker, const struct node *node, struct range rows,
                    float *outputs);
    /* Adds to the scratch's sums and image gradient. */
    void (*backward)(const struct worker *worker, const struct node *node, struct range rows,
                     float *gradient);
    bool transposes; /* its sums have a column, and not a row, for each filter */
};

extern const struct conv_method conv_im2col, conv_direct;

#endif
