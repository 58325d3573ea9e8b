/* Which tile suits a product. The rules come from timing each tile on an H100. No device code. */
#include "kernels/network/cuda/gemm.cuh"

struct Shape {
    uint32_t rows, columns, depth;
};

static Shape shape_of(const queue &queue, const op &op, Form form)
{
    uint32_t rows = queue.rows * (op.kernel ? layout_pixels(op.input) : 1);
    uint32_t outputs = op.output.pitch, taps = op.kernel * op.kernel;
    if (form == FORM_FORWARD)
        return {rows, outputs, depth_of(op)};
    if (form == FORM_WEIGHT_GRADIENT)
        return {outputs, depth_of(op), rows};
    return taps ? Shape{rows, op.input.pitch, taps * outputs} : Shape{rows, depth_of(op), outputs};
}

template <class Tile> constexpr Shape shape_of()
{
    return {Tile::rows, Tile::columns, Tile::terms};
}

static Shape shape_of(const queue &queue, const op &op, TileKind kind)
{
    static const Shape shapes[2][TILE_KINDS] = {
        {shape_of<TinyTile>(), shape_of<NarrowTile>(), shape_of<SquareTile>(), shape_of<LongTile>(),
         shape_of<LargeTile>()},
        {shape_of<FlatTile>(), shape_of<TallTile>(), shape_of<SquareTile>(), shape_of<LongTile>(),
         shape_of<LargeTile>()},
    };
    return queue.bf16 ? shapes[op.kernel > 0][kind] : shape_of<ExactTile>();
}

static uint32_t tiles_in(Shape product, Shape tile)
{
    return ceil_div(product.rows, tile.rows) * ceil_div(product.columns, tile.columns);
}

/* Larger tiles fetch less: take the largest that is half full and keeps most of the GPU busy. */
static TileKind largest_useful(const queue &queue, const op &op, Shape product)
{
    for (TileKind kind : {LARGE, LONG, SQUARE, SMALL}) {
        Shape tile = shape_of(queue, op, kind);
        if (2 * product.rows > tile.rows && 2 * product.columns > tile.columns &&
            5 * tiles_in(product, tile) >= 3 * queue.multiprocessors)
            return kind;
    }
    return SMALLEST;
}

static TileKind kind_for(const queue &queue, const op &op, Form form, Shape product)
{
    /* A convolution's weight gradient is small and very deep, so splits will fill the GPU. */
    if (op.kernel && form == FORM_WEIGHT_GRADIENT)
        return product.rows <= FlatTile::rows ? SMALLEST : SQUARE;
    TileKind kind = largest_useful(queue, op, product);
    /* A shallow weight gradient is nearly all epilogue, which wants as many threads as it can get.
     */
    if (form == FORM_WEIGHT_GRADIENT && kind == SMALL && product.depth <= TinyTile::terms)
        return SMALLEST;
    /* The tall tile's short slices pay only where longer ones would be mostly padding. */
    return op.kernel && kind == SMALL && product.depth > 2 * LongTile::terms ? LONG : kind;
}

/* Splitting costs a second kernel, which only a deep sum repays. Im2col need more warps a byte. */
static uint32_t splits_for(const queue &queue, const op &op, Shape product, Shape tile)
{
    constexpr uint32_t least_depth = 2048, least_split_depth = 320;
    uint32_t blocks_each = !op.kernel ? 1 : tile.rows == FlatTile::rows ? 4 : 2;
    uint32_t room = queue.multiprocessors * blocks_each / tiles_in(product, tile);
    return product.depth < least_depth ? 1
                                       : std::clamp(room, 1u, product.depth / least_split_depth);
}

Choice choose_tiles(const queue &queue, const op &op, Form form)
{
    Shape product = shape_of(queue, op, form);
    TileKind kind = kind_for(queue, op, form, product);
    bool pools = form == FORM_FORWARD && op.window > 1;
    return {kind, pools ? 1 : splits_for(queue, op, product, shape_of(queue, op, kind))};
}

size_t gemm_scratch(const queue *queue, const op *op)
{
    size_t most = 0;
    for (Form form : {FORM_FORWARD, FORM_INPUT_GRADIENT, FORM_WEIGHT_GRADIENT}) {
        Shape product = shape_of(*queue, *op, form);
        size_t splits = choose_tiles(*queue, *op, form).splits;
        if (splits > 1)
            most = std::max(most, splits * product.rows * (product.columns + VEC8));
    }
    return most;
}
