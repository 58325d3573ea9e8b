/*
 * The window that a convolution or a pooling slides over an image.
 */
#ifndef NETWORK_WINDOW_H
#define NETWORK_WINDOW_H

#include "kernels/common/shared.h"

/* Output pixel (y, x) sees the window whose corner is at (y * stride - pad, x * stride - pad). */
struct window {
    uint32_t height, width, stride, pad;
};

SHARED uint32_t window_taps(struct window window)
{
    return window.height * window.width;
}

/* The pixels of an image that the window of output pixel (y, x) covers. The ends are left out. */
struct overlap {
    uint32_t top, bottom, left, right;
};

SHARED struct overlap window_overlap(struct window window, uint32_t y, uint32_t x, uint32_t height,
                                     uint32_t width)
{
    int32_t top = (int32_t)(y * window.stride - window.pad);
    int32_t left = (int32_t)(x * window.stride - window.pad);
    struct overlap overlap = {
        (uint32_t)clamped(top, 0, (int32_t)height),
        (uint32_t)clamped(top + (int32_t)window.height, 0, (int32_t)height),
        (uint32_t)clamped(left, 0, (int32_t)width),
        (uint32_t)clamped(left + (int32_t)window.width, 0, (int32_t)width),
    };
    return overlap;
}

#endif
