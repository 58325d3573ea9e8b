/* What the gather does to an image whose pixels hold their own numbers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/network/cpu/gather.h"

enum { HEIGHT = 20, WIDTH = 30, PIXELS = HEIGHT * WIDTH, ROWS = 400 };

/* Pixels count from 1, so that an erased one stands out. */
static const float *augmented(struct augmentation augmentation, uint32_t epoch, uint32_t row)
{
    static float image[PIXELS], moved[PIXELS];
    struct input_transform transform = {
        .frame = PIXELS, .height = HEIGHT, .width = WIDTH, .augmentation = augmentation};
    struct step step = {.training = 1, .noise_key = epoch, .epoch = epoch};
    for (size_t i = 0; i < PIXELS; i++)
        image[i] = (float)i + 1;
    move_image(moved, image, &transform,
               motion_of(&transform, &step, row + epoch, (struct example){.row = row}));
    return moved;
}

static void alternate_flips_show_each_image_both_ways(void **state)
{
    (void)state;
    struct augmentation alternate = {.mirror = MIRROR_ALTERNATE};
    size_t mirrored = 0;
    for (uint32_t row = 0; row < ROWS; row++) {
        float first = *augmented(alternate, 6, row);
        assert_true(first + *augmented(alternate, 7, row) == 1 + WIDTH);
        mirrored += first == WIDTH;
    }
    assert_in_range(mirrored, ROWS * 2 / 5, ROWS * 3 / 5);
}

static void crops_keep_the_proportions_and_reach_every_edge(void **state)
{
    (void)state;
    size_t narrowest = WIDTH, at_left = 0, at_bottom = 0;
    for (uint32_t row = 0; row < ROWS; row++) {
        const float *image = augmented((struct augmentation){.crop = ZOOM_ONE / 2}, 0, row);
        size_t first = (size_t)image[0] - 1, last = (size_t)image[PIXELS - 1] - 1;
        size_t width = last % WIDTH - first % WIDTH + 1, height = last / WIDTH - first / WIDTH + 1;
        assert_in_range(width, WIDTH / 2, WIDTH);
        assert_in_range(3 * height, 2 * width - 5, 2 * width + 5);
        narrowest = width < narrowest ? width : narrowest;
        at_left += width < WIDTH * 3 / 4 && first % WIDTH == 0;
        at_bottom += width < WIDTH * 3 / 4 && last / WIDTH == HEIGHT - 1;
    }
    assert_true(narrowest <= WIDTH / 2 + 1 && at_left && at_bottom);
}

static void erasing_blanks_one_square_and_may_overhang(void **state)
{
    (void)state;
    size_t whole = 0;
    for (uint32_t row = 0; row < ROWS; row++) {
        const float *image = augmented((struct augmentation){.erase = 5}, 0, row);
        size_t erased = 0;
        for (size_t i = 0; i < PIXELS; i++) {
            assert_true(image[i] == 0 || image[i] == (float)i + 1);
            erased += image[i] == 0;
        }
        assert_in_range(erased, 3 * 3, 5 * 5);
        whole += erased == 5 * 5;
    }
    assert_in_range(whole, ROWS * 6 / 10, ROWS * 8 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alternate_flips_show_each_image_both_ways),
        cmocka_unit_test(crops_keep_the_proportions_and_reach_every_edge),
        cmocka_unit_test(erasing_blanks_one_square_and_may_overhang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
