/*
 * The matrices that products read. Each tells where among its values the 16 bytes at (row,
 * column) are, or that they are zeros, so a convolution's patches are never written out.
 */
#ifndef NETWORK_CUDA_OPERANDS_CUH
#define NETWORK_CUDA_OPERANDS_CUH

#include <cuda.h>

#include "kernels/network/cuda/device.cuh"

template <class T> struct Plain {
    using Value = T;
    static constexpr bool repeats = false;
    CUtensorMap map = {}; /* for Hopper's TMA */
    const T *values;
    uint32_t rows, columns;

    Plain(const void *first, uint32_t row_count, uint32_t column_count)
        : values(static_cast<const T *>(first)), rows(row_count), columns(column_count)
    {
    }
    DEVICE bool locate(uint32_t row, uint32_t column, uint32_t &place) const
    {
        place = row * columns + column;
        return row < rows && column < columns;
    }
};

/*
 * A row for each pixel of a convolution's result, holding the channels of its window's pixels.
 * With a POOL of 2, the four pixels that are pooled together are consecutive rows.
 */
template <class T, int POOL = 1> struct Im2col {
    using Value = T;
    static constexpr bool repeats = true; /* each value K * K times, so L1 is worth going through */
    const T *values;
    uint32_t rows, columns;
    uint32_t height, width, stride, pad;
    Divisor pools_down, pools_along, side, pitch;

    Im2col(const void *first, uint32_t images, layout image, layout result, window window)
        : values(static_cast<const T *>(first)),
          rows(images * (result.height / POOL) * (result.width / POOL) * POOL * POOL),
          columns(window_taps(window) * image.pitch), height(image.height), width(image.width),
          stride(window.stride), pad(window.pad), pools_down(result.height / POOL),
          pools_along(result.width / POOL), side(window.width), pitch(image.pitch)
    {
    }
    /* Coordinates in the padding wrap round, and so lie past the image too. */
    DEVICE bool locate(uint32_t row, uint32_t column, uint32_t &place) const
    {
        uint32_t image = row / (POOL * POOL);
        uint32_t x = (pools_along.peel(image) * POOL + row % POOL) * stride - pad;
        uint32_t y = (pools_down.peel(image) * POOL + row / POOL % POOL) * stride - pad;
        uint32_t down = column, channel = pitch.peel(down), along = side.peel(down);
        /* A term for the row and one for the column, so that a loop over one hoists the other. */
        place = ((image * height + y) * width + x) * pitch.value +
                ((down * width + along) * pitch.value + channel);
        return row < rows && column < columns && y + down < height && x + along < width;
    }
};

/* For a strided convolution's transpose: the image's pixels lie a stride apart, among zeros. */
template <class T> struct DilatedIm2col : Im2col<T> {
    Divisor dilation;

    DilatedIm2col(const void *first, uint32_t images, layout image, layout result, window window)
        : Im2col<T>(first, images, image, result, window), dilation(window.stride)
    {
    }
    DEVICE bool locate(uint32_t row, uint32_t column, uint32_t &place) const
    {
        const Im2col<T> &plain = *this;
        uint32_t image = row, down = column, channel = plain.pitch.peel(down);
        uint32_t x = plain.pools_along.peel(image) + plain.side.peel(down) - plain.pad;
        uint32_t y = plain.pools_down.peel(image) + down - plain.pad;
        bool on_pixel = int32_t(x | y) >= 0;
        on_pixel &= (dilation.peel(x) | dilation.peel(y)) == 0;
        place = ((image * plain.height + y) * plain.width + x) * plain.pitch.value + channel;
        return row < plain.rows && column < plain.columns && on_pixel && y < plain.height &&
               x < plain.width;
    }
};

/* Weights for a convolution's transpose: a row for each filter at each mirrored tap. */
template <class T> struct MirroredFilters {
    using Value = T;
    static constexpr bool repeats = false;
    const T *values;
    uint32_t rows, columns, taps;
    Divisor filters;

    MirroredFilters(const T *first, uint32_t filter_count, uint32_t tap_count, uint32_t channels)
        : values(first), rows(tap_count * filter_count), columns(channels), taps(tap_count),
          filters(filter_count)
    {
    }
    DEVICE bool locate(uint32_t row, uint32_t column, uint32_t &place) const
    {
        uint32_t tap = row, filter = filters.peel(tap);
        place = (filter * taps + taps - 1 - tap) * columns + column;
        return row < rows && column < columns;
    }
};

/* A product's sums run along an operand's rows (K-major), or across them. Its other axis is its
 * "lines". */
template <class Matrix, bool K_MAJOR> struct Operand {
    using Value = typename Matrix::Value;
    static constexpr bool k_major = K_MAJOR;
    Matrix matrix;

    uint32_t lines() const
    {
        return K_MAJOR ? matrix.rows : matrix.columns;
    }
    uint32_t depth() const
    {
        return K_MAJOR ? matrix.columns : matrix.rows;
    }
};

template <class Matrix> Operand<Matrix, true> k_major(Matrix matrix)
{
    return {matrix};
}

template <class Matrix> Operand<Matrix, false> mn_major(Matrix matrix)
{
    return {matrix};
}

#endif
