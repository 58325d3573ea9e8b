#include "kernels/network/cpu/blocks.h"

#include "kernels/common/simd.h"

/* A store waits for its line, and the copies of weights have not been touched for a whole step. */
static void fetch_block(const struct block_of_pairs *blocks, size_t place)
{
    for (size_t at = 0; blocks && at < sizeof *blocks; at += sizeof blocks->pairs[0][0])
        __builtin_prefetch((const char *)(blocks + place) + at, 0, TO_SECOND_CACHE);
}

void pack_by_blocks(const struct matrix *matrix, struct tile tile, pack_block *pack)
{
    struct packing packing = {
        .stride = matrix->columns,
        .plain_on_left = is_on_left(matrix->role, true),
        .transposed_on_left = is_on_left(matrix->role, false),
    };
    size_t row_end = tile.row + tile.rows, column_end = tile.column + tile.columns;
    for (size_t row = tile.row; row < row_end; row += PACKED_BLOCK) {
        for (size_t column = tile.column; column < column_end; column += PACKED_BLOCK) {
            packing.values = matrix->values + row * matrix->columns + column;
            packing.rows = at_most(row_end - row, PACKED_BLOCK);
            packing.columns = at_most(column_end - column, PACKED_BLOCK);
            if (matrix->plain)
                packing.plain = panel_of(matrix, true, row) + column / PACKED_BLOCK;
            if (matrix->transposed)
                packing.transposed = panel_of(matrix, false, column) + row / PACKED_BLOCK;
            if (matrix->role == ROLE_WEIGHTS && column + PACKED_BLOCK < column_end) {
                fetch_block(packing.plain, 1);
                fetch_block(packing.transposed, panel_length(matrix, false));
            }
            pack(&packing);
        }
    }
}

static void store_edge(float *result, const float *block, struct grid grid, bool add)
{
    for (size_t r = 0; r < grid.rows; r++, result += grid.stride, block += PACKED_BLOCK)
        for (size_t i = 0; i < grid.columns; i++)
            result[i] = add ? result[i] + block[i] : block[i];
}

void multiply_by_blocks(const struct product *product, multiply_panels *multiply)
{
    struct tile tile = product->tile;
    for (size_t column = 0; column < tile.columns; column += PACKED_BLOCK) {
        const struct block_of_pairs *right =
            panel_of(product->right, right_is_plain(product), tile.column + column);
        for (size_t row = 0; row < tile.rows; row += PACKED_BLOCK) {
            const struct block_of_pairs *left =
                panel_of(product->left, left_is_plain(product), tile.row + row);
            struct panels panels = {left, right, product->depth, column == 0, row == 0};
            float *result = product->result + row * product->stride + column;
            struct grid grid = {at_most(tile.rows - row, PACKED_BLOCK),
                                at_most(tile.columns - column, PACKED_BLOCK), product->stride};
            if (grid.rows == PACKED_BLOCK && grid.columns == PACKED_BLOCK) {
                multiply(panels, result, product->stride, product->add);
            } else {
                _Alignas(64) float edge[BLOCK_VALUES];
                multiply(panels, edge, PACKED_BLOCK, false);
                store_edge(result, edge, grid, product->add);
            }
        }
    }
}
