/* Which tile suits a product. The rules come from timing each tile on an H100. No device code. */
#include "kernels/network/cuda/gemm.cuh"

struct Shape {
    uint32_t rows, columns, depth;
};

static Shape shape_of(const queue &queue, const op &op, gemm_form form)
{
    uint32_t rows = queue.rows * layout_pixels(op.unpooled), outputs = op.output.pitch;
    if (form == FORM_FORWARD)
        return {rows, outputs, depth_of(op)};
    if (form == FORM_WEIGHT_GRADIENT)
        return {outputs, depth_of(op), rows};
    if (!op.convolves)
        return {rows, depth_of(op), outputs};
    return {queue.rows * layout_pixels(op.input), op.input.pitch, window_taps(op.window) * outputs};
}

template <class Tile> constexpr Shape shape_of()
{
    return {Tile::rows, Tile::columns, Tile::terms};
}

static Shape shape_of(const queue &queue, const op &op, tile_kind kind)
{
    static const Shape shapes[2][TILE_KINDS] = {
        {shape_of<TinyTile>(), shape_of<NarrowTile>(), shape_of<SquareTile>(), shape_of<LongTile>(),
         shape_of<LargeTile>()},
        {shape_of<FlatTile>(), shape_of<TallTile>(), shape_of<SquareTile>(), shape_of<LongTile>(),
         shape_of<LargeTile>()},
    };
    return queue.bf16 ? shapes[op.convolves][kind] : shape_of<ExactTile>();
}

static uint32_t tiles_in(Shape product, Shape tile)
{
    return ceil_div(product.rows, tile.rows) * ceil_div(product.columns, tile.columns);
}

/* Larger tiles fetch less: take the largest that is half full and keeps most of the GPU busy. */
static tile_kind largest_useful(const queue &queue, const op &op, Shape product)
{
    for (tile_kind kind : {TILE_LARGE, TILE_LONG, TILE_SQUARE, TILE_SMALL}) {
        Shape tile = shape_of(queue, op, kind);
        if (2 * product.rows > tile.rows && 2 * product.columns > tile.columns &&
            5 * tiles_in(product, tile) >= 3 * queue.multiprocessors)
            return kind;
    }
    return TILE_SMALLEST;
}

static tile_kind kind_for(const queue &queue, const op &op, gemm_form form, Shape product)
{
    /* A convolution's weight gradient is small and very deep, so splits will fill the GPU. */
    if (op.convolves && form == FORM_WEIGHT_GRADIENT)
        return product.rows <= FlatTile::rows ? TILE_SMALLEST : TILE_SQUARE;
    tile_kind kind = largest_useful(queue, op, product);
    /*
     * A shallow weight gradient is nearly all epilogue, which wants as many threads as it can get.
     */
    if (form == FORM_WEIGHT_GRADIENT && kind == TILE_SMALL && product.depth <= TinyTile::terms)
        return TILE_SMALLEST;
    /* The tall tile's short slices pay only where longer ones would be mostly padding. */
    return op.convolves && kind == TILE_SMALL && product.depth > 2 * LongTile::terms ? TILE_LONG
                                                                                     : kind;
}

/* Splitting costs a second kernel, which only a deep sum repays. Im2col need more warps a byte. */
static uint32_t splits_for(const queue &queue, const op &op, Shape product, Shape tile)
{
    constexpr uint32_t least_depth = 2048, least_split_depth = 320;
    uint32_t blocks_each = !op.convolves ? 1 : tile.rows == FlatTile::rows ? 4 : 2;
    uint32_t room = queue.multiprocessors * blocks_each / tiles_in(product, tile);
    return product.depth < least_depth ? 1
                                       : std::clamp(room, 1u, product.depth / least_split_depth);
}

static tile_choice choose_tiles(const queue &queue, const op &op, gemm_form form)
{
    Shape product = shape_of(queue, op, form);
    tile_kind kind = kind_for(queue, op, form, product);
    bool pools = form == FORM_FORWARD && op.pools;
    return {kind, pools ? 1 : splits_for(queue, op, product, shape_of(queue, op, kind))};
}

void gemm_choose_tiles(const queue *queue, op *op)
{
    for (gemm_form form : {FORM_FORWARD, FORM_INPUT_GRADIENT, FORM_WEIGHT_GRADIENT})
        op->tiles[form] = choose_tiles(*queue, *op, form);
}

size_t gemm_scratch(const queue *queue, const op *op)
{
    size_t most = 0;
    for (gemm_form form : {FORM_FORWARD, FORM_INPUT_GRADIENT, FORM_WEIGHT_GRADIENT}) {
        Shape product = shape_of(*queue, *op, form);
        size_t splits = op->tiles[form].splits;
        if (splits > 1)
            most = std::max(most, splits * product.rows * (product.columns + VEC8));
    }
    return most;
}
