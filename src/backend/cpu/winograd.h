/*
 * A convolution with 3 by 3 filters and no stride, by Winograd's method. A chunk of tiles at a
 * time is taken to the 36 points, multiplied there, and brought back. The input gradient is the
 * same convolution with the filters turned about; the weights' gradient is summed at the points.
 *
 * Where there is enough for each, every thread is a crew of one, with its own images. Otherwise the
 * team is one crew, and each thread reads only its share of the filters.
 *
 * In bf16 a product takes its terms in pairs. The weights' gradient is a sum over tiles, and the
 * others are sums over channels. So of two tiles' places in an array, the first has their points
 * paired tile with tile, and the second has the same paired channel with channel.
 *
 * The back end's arena owns every array.
 */
#ifndef BACKEND_CPU_WINOGRAD_H
#define BACKEND_CPU_WINOGRAD_H

#include "backend/cpu/network.h"
#include "kernels/network/cpu/winograd.h"

enum { TILE_PIXELS = TILE_SIDE * TILE_SIDE };

struct position {
    size_t image;
    ptrdiff_t y, x;
};

struct winograd {
    bool together;
    enum vector_unit vectors;
    size_t fold;                    /* the terms in one value of an operand: 2 in bf16 */
    size_t chunk;                   /* the most tiles that a crew takes at once */
    size_t pitch;                   /* of a point's channels */
    size_t tile_stride;             /* of a tile's points */
    uint32_t *by_channel;           /* terms: 0, 1, 2 and so on */
    uint32_t *by_tile;              /* and the same times `tile_stride` */
    uint32_t *tile_terms;           /* where each `fold` tiles lie, for a sum over tiles */
    uint32_t *tile_rows[2];         /* where each lies for a sum over channels: forward, and back */
    struct position *corners;       /* `chunk` for each thread */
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

/*
 * The last row of points serves only a tile's last row of pixels, and so with columns: a tile that
 * overhangs its image can do without them. In this order, the tiles that need any one point lie
 * together.
 */
enum overhang { OVER_RIGHT, OVER_NEITHER, OVER_BOTTOM, OVER_BOTH, OVERHANGS };

/* A run of a batch's tiles, which a crew's arrays hold in the order of their overhangs. */
struct chunk {
    size_t first, count;
    size_t starts[OVERHANGS + 1];
    const struct position *corners;
};

static inline struct range tiles_needing(const struct chunk *chunk, size_t point)
{
    bool last_row = point >= POINTS - PATCH_SIDE, last_column = (point + 1) % PATCH_SIDE == 0;
    size_t first = chunk->starts[last_column ? OVER_NEITHER : OVER_RIGHT];
    size_t end = chunk->starts[last_row ? OVER_BOTTOM : last_column ? OVER_BOTH : OVERHANGS];
    return (struct range){first, end - first};
}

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
    for (ptrdiff_t y = corner.y; y < corner.y + (ptrdiff_t)side; y++) {
        size_t width = (size_t)y < image.height ? image.width : 0;
        size_t place = place_of(image, (struct position){corner.image, y, corner.x});
        for (size_t x = 0; x < side; x++, place += image.channels)
            *pixels++ = corner.x + x < width ? batch + place : outside;
    }
}

/* The shared scratch holds the filters, then each crew's arrays, and then an unpooled gradient. */
static inline float *shared_after(const struct worker *worker, const struct winograd *winograd,
                                  size_t crews)
{
    return worker->backend->shared + winograd->filters_size + crews * winograd->crew_size;
}

/* The pixels of a square of the chunk's tile `i`. One past the last is all zeros. */
static inline void find_square(float **pixels, size_t side, float *batch, struct extent image,
                               const struct crew *crew, const struct chunk *chunk, size_t i,
                               ptrdiff_t pad)
{
    struct position corner = {.y = (ptrdiff_t)image.height};
    if (i < chunk->count)
        corner = (struct position){chunk->corners[i].image, chunk->corners[i].y - pad,
                                   chunk->corners[i].x - pad};
    find_pixels(pixels, side, batch, image, corner, crew->winograd->zeros);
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

/* winograd-crews.c */

struct crew crew_of(const struct worker *worker, const struct node *node);
/* Moves `chunk` on through the crew's tiles, from all zeros, in steps of about one size. */
bool next_chunk(const struct crew *crew, struct extent image, struct chunk *chunk);
/* Moves `columns` on through this thread's share of every point's, from all zeros. */
bool next_columns(const struct crew *crew, size_t width, size_t *point, struct range *columns);
/* The values of a batch, if any, that lie as far along it as a tile does among those of `tiled`. */
struct lookahead values_near(const struct crew *crew, const float *batch, struct extent image,
                             struct extent tiled, size_t tile, size_t tiles);

/* winograd.c */

/* The whole team takes the filters to the points, a panel at a time. */
void transform_filters(const struct crew *crew, const struct pass *pass);
void transform_patches(const struct crew *crew, const struct pass *pass, const struct chunk *chunk);
/* Multiplies the transformed patches by the filters, and takes the products to the result. */
void convolve_patches(const struct crew *crew, const struct pass *pass, const struct chunk *chunk);

/*
 * winograd-backward.c. It updates too, since its sums lie in scratch that the next task will use.
 */
void winograd_backward(const struct worker *worker, struct node *node, const struct route *route);

#endif
