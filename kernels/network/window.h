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

#endif
