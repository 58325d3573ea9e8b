/*
 * A convolution with 3 by 3 filters and no stride, by Winograd's method. A chunk of tiles at a
 * time is taken to the 36 points, multiplied there, and brought back. The input gradient is the
 * same convolution with the filters turned about; the weights' gradient is summed at the points.
 *
 * Where there is enough for each, every thread is a crew of one, with its own images. Otherwise the
 * team is one crew, and each thread reads only its share of the filters.
 *
 * The back end's arena owns every array.
 */
#ifndef BACKEND_CPU_WINOGRAD_H
#define BACKEND_CPU_WINOGRAD_H

#include "backend/cpu/network.h"
#include "kernels/network/cpu/winograd.h"

enum { TILE_PIXELS = TILE_SIDE * TILE_SIDE };

struct winograd {
    bool together;
    size_t chunk;                   /* the most tiles that a crew takes at once */
    size_t pitch;                   /* of a point's channels */
    size_t tile_stride;             /* of a tile's points */
    uint32_t *by_channel;           /* terms: 0, 1, 2 and so on */
    uint32_t *by_tile;              /* and the same times `tile_stride` */
    float *zeros;                   /* a pixel of the padding */
    float *own_filters;             /* where the weights never change; else NULL */
    uint8_t *argmax;                /* of the pooling */
    float *bias_gradients;          /* `pitch` for each thread */
    size_t filters_size, crew_size; /* parts of the shared scratch: see crew_of() */
};

struct crew {
    const struct worker *worker;
    const struct node *node;
    const struct winograd *winograd;
    size_t member, size;
    struct range images;
    float *filters;   /* [point][panel][term], for all crews */
    float *from, *to; /* [tile][point][channel] */
    float *sums;      /* [filter][point][channel] */
};

/* One way through the convolution. */
struct pass {
    float *source, *result;
    struct extent from, to, stored; /* the last is after any pooling */
    ptrdiff_t pad;
    const struct route *route; /* NULL going forward */
};

struct position {
    size_t image;
    ptrdiff_t y, x;
};

static inline size_t tiles_in(struct extent image)
{
    return divide_up(image.height, TILE_SIDE) * divide_up(image.width, TILE_SIDE);
}

static inline struct position corner_of(struct extent image, size_t tile)
{
    size_t across = divide_up(image.width, TILE_SIDE), within = tile % tiles_in(image);
    return (struct position){tile / tiles_in(image), within / across * TILE_SIDE,
                             within % across * TILE_SIDE};
}

static inline size_t place_of(struct extent image, struct position at)
{
    return ((at.image * image.height + at.y) * image.width + at.x) * image.channels;
}

/* A square of a batch's pixels. Those that lie off the image are all `outside`. */
static inline void find_pixels(float **pixels, size_t side, float *batch, struct extent image,
                               struct position corner, float *outside)
{
    for (ptrdiff_t y = corner.y; y < corner.y + (ptrdiff_t)side; y++)
        for (ptrdiff_t x = corner.x; x < corner.x + (ptrdiff_t)side; x++)
            *pixels++ = (size_t)y < image.height && (size_t)x < image.width
                            ? batch + place_of(image, (struct position){corner.image, y, x})
                            : outside;
}

/* The shared scratch holds the filters, then each crew's arrays, and then an unpooled gradient. */
static inline float *shared_after(const struct worker *worker, const struct winograd *winograd,
                                  size_t crews)
{
    return worker->backend->shared + winograd->filters_size + crews * winograd->crew_size;
}

static inline void crew_barrier(const struct crew *crew)
{
    if (crew->size > 1)
        barrier(crew->worker);
}

static inline struct range crew_share(const struct crew *crew, size_t total)
{
    return share_of(total, 1, crew->member, crew->size);
}

static inline struct lookahead share_at(struct lookahead all, size_t point)
{
    return (struct lookahead){all.values + point * (all.count / POINTS), all.count / POINTS};
}

static inline struct pass forward_pass(const struct node *node)
{
    const struct stage *stage = node->stage;
    return (struct pass){node->inputs.values, node->outputs, stage->input,
                         stage->unpooled,     stage->output, .pad = stage->layer->window.pad};
}

/* winograd.c */

struct crew crew_of(const struct worker *worker, const struct node *node);
/* Moves `chunk` on through the crew's tiles, from all zeros, in steps of about one size. */
bool next_chunk(const struct crew *crew, struct extent image, struct range *chunk);
/* Moves `columns` on through this thread's share of every point's, from all zeros. */
bool next_columns(const struct crew *crew, size_t width, size_t *point, struct range *columns);
/* The values of a batch that lie as far along it as a chunk does among the tiles of `tiled`. */
struct lookahead values_near(const struct crew *crew, const float *batch, struct extent image,
                             struct extent tiled, size_t tile, size_t tiles);
/* The whole team takes the filters to the points, a panel at a time. */
void transform_filters(const struct crew *crew, const struct pass *pass);
void transform_patches(const struct crew *crew, const struct pass *pass, struct range chunk);
void convolve(const struct crew *crew, const struct pass *pass);

/*
 * winograd-backward.c. It updates too, since its sums lie in scratch that the next task will use.
 */
void winograd_backward(const struct worker *worker, struct node *node, const struct route *route);

#endif
