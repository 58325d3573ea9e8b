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
 * A row for each pixel of the batch, holding the channels of the K by K pixels around it.
 * With a WINDOW of 2, the four pixels that are pooled together are consecutive rows.
 */
template <class T, int WINDOW = 1> struct Im2col {
    using Value = T;
    static constexpr bool repeats = true; /* each value K * K times, so L1 is worth going through */
    const T *values;
    uint32_t rows, columns;
    uint32_t height, width, reach;
    Divisor windows_down, windows_along, kernel, pitch;

    /* `pixels_before` is how far a patch reaches up, and to the left. */
    Im2col(const void *first, uint32_t images, layout image, uint32_t size, uint32_t pixels_before)
        : values(static_cast<const T *>(first)),
          rows(images * (image.height / WINDOW) * (image.width / WINDOW) * WINDOW * WINDOW),
          columns(size * size * image.pitch), height(image.height), width(image.width),
          reach(pixels_before), windows_down(image.height / WINDOW),
          windows_along(image.width / WINDOW), kernel(size), pitch(image.pitch)
    {
    }
    DEVICE bool locate(uint32_t row, uint32_t column, uint32_t &place) const
    {
        uint32_t image = row / (WINDOW * WINDOW);
        uint32_t x = windows_along.peel(image) * WINDOW + row % WINDOW - reach;
        uint32_t y = windows_down.peel(image) * WINDOW + row / WINDOW % WINDOW - reach;
        uint32_t down = column, channel = pitch.peel(down), along = kernel.peel(down);
        /* A term for the row and one for the column: a loop that varies only one hoists the other.
         */
        place = ((image * height + y) * width + x) * pitch.value +
                ((down * width + along) * pitch.value + channel);
        return row < rows && column < columns && y + down < height && x + along < width;
    }
};

/* A convolution's weights as its transpose needs them: a row for each filter at each mirrored tap.
 */
template <class T> struct MirroredFilters {
    using Value = T;
    static constexpr bool repeats = false;
    const T *values;
    uint32_t rows, columns, taps;
    Divisor filters;

    MirroredFilters(const T *first, uint32_t filter_count, uint32_t kernel, uint32_t channels)
        : values(first), rows(kernel * kernel * filter_count), columns(channels),
          taps(kernel * kernel), filters(filter_count)
    {
    }
    DEVICE bool locate(uint32_t row, uint32_t column, uint32_t &place) const
    {
        uint32_t tap = row, filter = filters.peel(tap);
        place = (filter * taps + taps - 1 - tap) * columns + column;
        return row < rows && column < columns;
    }
};

/* A product's sums run along an operand's rows, or across them. Its other axis is its "lines". */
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
