/*
 * How the gather changes an image: at random in training, and in a fixed way for each view of it in
 * inference. All is in whole numbers, so that every back end picks the same pixels.
 */
#ifndef NETWORK_AUGMENTATION_H
#define NETWORK_AUGMENTATION_H

#include "kernels/network/step.h"

/* Alternating (Jordan, 2024) shows each image both ways in any two epochs. */
enum mirror { MIRROR_OFF, MIRROR_RANDOM, MIRROR_ALTERNATE };
#define MIRROR_CHOICES "off|random|alternate"

enum { ZOOM_BITS = 16, ZOOM_ONE = 1 << ZOOM_BITS, MOST_VIEWS = 10, SIDE_A_VIEW_SHIFT = 32 };

/* Zeros change nothing. The last four are for sequences: see sequences.h. */
struct augmentation {
    uint32_t shift;  /* the most pixels, each way */
    uint32_t mirror; /* an enum mirror */
    uint32_t crop;   /* the most that is cut from each side's length, in ZOOM_ONEths */
    uint32_t erase;  /* the side of a square of zeros */
    uint32_t speed;  /* the most by which an item's length changes, in ZOOM_ONEths */
    uint32_t time_mask, frequency_mask; /* the most frames, and features, that one mask hides */
    float gain;                         /* the most by which its features are raised or lowered */
};

/* What is done along one side. */
struct axis_motion {
    int32_t shift;
    uint32_t start;  /* of the crop, in ZOOM_ONEths of the side */
    uint32_t erased; /* the square's first pixel, which may lie before the image */
};

struct motion {
    struct axis_motion down, right;
    uint32_t mirrored, cut, erase;
};

/* The plain image, and then its four diagonal shifts; each is followed by its mirror image. */
SHARED struct motion motion_of_view(uint32_t view, uint32_t height, uint32_t width)
{
    struct motion motion = {{0, 0, 0}, {0, 0, 0}, view % 2, 0, 0};
    uint32_t pair = view / 2, side = height < width ? height : width;
    int32_t reach = pair == 0 ? 0 : side < SIDE_A_VIEW_SHIFT ? 1 : side / SIDE_A_VIEW_SHIFT;
    motion.down.shift = pair % 2 ? reach : -reach;
    motion.right.shift = pair > 2 ? -motion.down.shift : motion.down.shift;
    return motion;
}

/* For row `row` of a training batch, which is row `stored` of its block. */
SHARED struct motion random_motion(struct augmentation of, const struct step *step, uint32_t row,
                                   uint32_t stored, uint32_t height, uint32_t width)
{
    struct motion motion = {{0, 0, 0}, {0, 0, 0}, 0, 0, of.erase};
    uint32_t key = step->noise_key, places = 2 * of.shift + 1, own_key = noise(~key, row);
    if (of.shift) {
        motion.down.shift = (int32_t)(noise(key, 3 * row) % places - of.shift);
        motion.right.shift = (int32_t)(noise(key, 3 * row + 1) % places - of.shift);
    }
    if (of.mirror)
        motion.mirrored = (of.mirror == MIRROR_RANDOM ? noise(key, 3 * row + 2)
                                                      : scramble(stored) + step->epoch) %
                          2;
    if (of.crop) {
        motion.cut = noise(own_key, 0) % (of.crop + 1);
        motion.down.start = noise(own_key, 1) % (motion.cut + 1);
        motion.right.start = noise(own_key, 2) % (motion.cut + 1);
    }
    if (of.erase) {
        motion.down.erased = noise(own_key, 3) % height - of.erase / 2;
        motion.right.erased = noise(own_key, 4) % width - of.erase / 2;
    }
    return motion;
}

SHARED int is_still(struct motion motion)
{
    return !(motion.down.shift || motion.right.shift || motion.mirrored || motion.cut ||
             motion.erase);
}

/* Where the pixel at `place` along a side comes from: the nearest. The image's edges repeat. */
SHARED uint32_t moved_from(struct axis_motion motion, uint32_t cut, uint32_t place, uint32_t side)
{
    uint64_t middle = (uint64_t)(2 * place + 1) * (ZOOM_ONE - cut) / 2;
    int32_t zoomed = (int32_t)((middle + (uint64_t)motion.start * side) >> ZOOM_BITS);
    return (uint32_t)clamped(zoomed - motion.shift, 0, (int32_t)side - 1);
}

SHARED uint32_t moved_pixel(struct motion motion, uint32_t y, uint32_t x, uint32_t height,
                            uint32_t width)
{
    x = moved_from(motion.right, motion.cut, x, width);
    return moved_from(motion.down, motion.cut, y, height) * width +
           (motion.mirrored ? width - 1 - x : x);
}

SHARED int is_erased(struct motion motion, uint32_t y, uint32_t x)
{
    return y - motion.down.erased < motion.erase && x - motion.right.erased < motion.erase;
}

#endif
