/*
 * A direct convolution for AMX, with the batch innermost. A block is 32 channels of one pixel in
 * each of a group of 32 images. So a tap of the window is a plain product of blocks, whatever the
 * stride; taps that fall in the padding are left out; and no patch is ever copied.
 *
 * A position is one pixel of one group: group * pixels + pixel. Each thread goes through its own, a
 * run at a time, and packs those that they read into a ring, which stays in its second cache.
 *
 * The back end's arena owns every array.
 */
#ifndef BACKEND_CPU_CONV_BLOCKED_H
#define BACKEND_CPU_CONV_BLOCKED_H

#include "backend/cpu/network.h"
#include "kernels/network/cpu/blocks.h"

enum { GROUP = PACKED_BLOCK, MOST_TAPS = 7 * 7 };
static const uint32_t IN_PADDING = UINT32_MAX;

/* The window, as seen from the pixels of `to`: the outputs, or for their gradient the inputs. */
struct reach {
    struct extent from, to;
    size_t taps;
    uint32_t *sources;     /* [pixel of `to`][tap]: a pixel of `from` */
    uint32_t *first, *end; /* no later pixel reads before the one; no earlier, from the other on */
    size_t slots;          /* of a ring that holds what any run reads */
};

/* Packs some channels of a batch of images, position after position, and keeps the latest. */
struct ring {
    const float *values;
    struct extent image;
    struct range channels;
    bool transposed, on_left;
    size_t slots;
    struct block_of_pairs *blocks;
    size_t end; /* the first position yet to be packed */
};

struct blocked_conv {
    const struct block_unit *unit;
    struct reach forward, backward;
    /* [block of `to`'s channels][tap][block of `from`'s] */
    struct block_of_pairs *forward_filters, *backward_filters;
    size_t update_slots; /* of the inputs' ring, for the longer runs of the weights' gradient */
    float *zeros;        /* the bias of the way back */
};

static inline size_t pixels_in(struct extent image)
{
    return image.height * image.width;
}

static inline size_t positions_in(struct extent image, size_t images)
{
    return divide_up(images, GROUP) * pixels_in(image);
}

/* Blocks from one slot of a ring to the next. An odd number spreads them over the cache's sets. */
static inline size_t slot_pitch(size_t channels)
{
    return blocks_in(channels) | 1;
}

/* Where a position's channels lie in a batch's values: for the first of so many images. */
struct pixel_place {
    size_t place, images;
};

static inline struct pixel_place place_of(struct extent image, size_t position, size_t images)
{
    size_t pixels = pixels_in(image), first_image = position / pixels * GROUP;
    return (struct pixel_place){(first_image * pixels + position % pixels) * image.channels,
                                smaller(GROUP, images - first_image)};
}

/* The scratch that a ring takes, in floats. */
static inline size_t ring_size(size_t slots, size_t channels)
{
    return slots * slot_pitch(channels) * sizeof(struct block_of_pairs) / sizeof(float);
}

/* conv-blocked.c: what conv-flat.c shares. */

bool multiplies_blocks(const struct stage *stage, const struct backend_setup *setup);
/* The whole team calls it. `backward` may be NULL. */
void pack_filter_blocks(const struct worker *worker, const struct node *node,
                        const struct block_unit *unit, struct block_of_pairs *forward,
                        struct block_of_pairs *backward);

/* conv-blocked-ring.c */

void reach_create(struct reach *reach, struct arena *arena, const struct stage *stage,
                  bool backward);
/* The positions that a run reads lie among these. */
struct range reach_of(const struct reach *reach, struct range run);
/* The most of them for a run of this length. */
size_t widest_reach(const struct reach *reach, size_t length);

/* Packs those of these positions that it has yet to. */
void ring_fill(struct ring *ring, const struct block_unit *unit, struct range positions,
               size_t images);

static inline uint32_t slot_of(const struct ring *ring, size_t position)
{
    return (uint32_t)(position % ring->slots * slot_pitch(ring->channels.count));
}

/* A position's source through one tap, or IN_PADDING. */
static inline size_t source_of(const struct reach *reach, size_t position, size_t tap)
{
    size_t pixels = pixels_in(reach->to);
    uint32_t source = reach->sources[position % pixels * reach->taps + tap];
    return source == IN_PADDING ? IN_PADDING : position / pixels * pixels_in(reach->from) + source;
}

/* conv-blocked-update.c */

void blocked_update_create(struct backend *backend, const struct node *node);
/* Makes the weights' gradient, and learns from it. */
void blocked_update(const struct worker *worker, const struct node *node);

#endif
