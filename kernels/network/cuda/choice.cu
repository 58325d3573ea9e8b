/* Which tile suits a product. The rules come from timing each tile on an H100. No device code. */
#include "kernels/network/cuda/conv-direct.cuh"
#include "kernels/network/cuda/convolutions.cuh"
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

static bool suits_sweep(const op &op)
{
    uint32_t step = op.window.stride * (op.pools ? 2 : 1);
    return step <= LONGEST_SWEEP_STEP && op.window.width + op.window.pad + step <= FARTHEST_CORNER;
}

static bool suits_strips(window window)
{
    return window.stride == 1 && window.width == 2 * window.pad + 1 &&
           window.width <= WIDEST_DIRECT_WINDOW;
}

static tile_choice swept_weight_tiles(const queue &queue, const op &op)
{
    constexpr uint32_t least_split_depth = 6 * PANEL;
    uint32_t rows = op.output.pitch > PANEL ? 2 * PANEL : PANEL;
    uint32_t panels = window_taps(op.window) * ceil_div(op.input.pitch, PANEL);
    uint32_t tiles = ceil_div(op.output.pitch, rows) * ceil_div(panels, WEIGHT_PANELS);
    uint32_t most_splits = ceil_div(queue.rows * layout_pixels(op.unpooled), least_split_depth);
    return {METHOD_SWEPT, {}, std::clamp(queue.multiprocessors / tiles, 1u, most_splits),
            rows,         0,  0};
}

static uint32_t pixel_tiles(const queue &queue, const op &op, gemm_form form, uint32_t rows)
{
    uint32_t places = queue.rows * layout_pixels(Tiling::grid_of(op, form));
    return ceil_div(places, rows / Tiling::fold_of(op, form)) *
           (form == FORM_FORWARD ? 1 : op.window.stride * op.window.stride);
}

/* The last op's outputs must not be rounded on their way to the loss. */
tile_choice gemm_pipelined_tiles(const queue *queue, const op *op, gemm_form form, tile_choice tile)
{
    bool direct = tile.method == METHOD_DIRECT;
    if (!queue->wgmma || !queue->bf16 || !op->convolves || (form == FORM_FORWARD && op->is_last) ||
        !(direct ? suits_strips(op->window) : suits_sweep(*op)))
        return {};
    if (form == FORM_WEIGHT_GRADIENT)
        return (direct ? direct_weight_tiles : swept_weight_tiles)(*queue, *op);
    if (direct && DirectRoom(*queue, *op, form, tile.columns).slots < 2)
        return {};
    uint32_t room =
        queue->multiprocessors / ceil_div(Tiling::grid_of(*op, form).pitch, tile.columns);
    tile.splits = 1;
    tile.lanes = std::clamp<uint32_t>(std::min(room, pixel_tiles(*queue, *op, form, tile.rows)), 1,
                                      MOST_BATCHNORM_BLOCKS);
    return tile;
}

/* In microseconds on an H100. A pipeline multiplies one tile while it finishes the one before. */
static const struct Pipeline {
    tile_choice tile;
    double to_start, for_panel, to_finish;
} pipelines[] = {
    {{METHOD_DIRECT, {}, 0, 256, 32, 0}, 1.5, 0.44, 0.7},
    {{METHOD_DIRECT, {}, 0, 256, 64, 0}, 1.5, 0.55, 1.2},
    {{METHOD_SWEPT, {}, 0, 256, 128, 0}, 0, 0.63, 3.5},
    {{METHOD_SWEPT, {}, 0, 128, 128, 0}, 0, 0.35, 1.2},
    {{METHOD_SWEPT, {}, 0, 256, 64, 0}, 0, 0.55, 1.2},
    {{METHOD_SWEPT, {}, 0, 128, 64, 0}, 0, 0.3, 0.6},
};

/* Until the busiest multiprocessor is done. */
static double microseconds(const queue &queue, const op &op, gemm_form form,
                           const Pipeline &pipeline, tile_choice tile)
{
    bool forward = form == FORM_FORWARD;
    uint32_t depth = forward ? op.input.pitch : op.output.pitch;
    double taps =
        double(window_taps(op.window)) / (forward ? 1 : op.window.stride * op.window.stride);
    /* TMA takes longer over a panel that it has to fill up. */
    double panels = tile.method == METHOD_DIRECT ? double(depth) / PANEL
                                                 : depth / PANEL + 2 * (depth % PANEL > 0);
    double multiplying = taps * panels * pipeline.for_panel;
    double finishing = pipeline.to_finish * (forward ? 1 : op.window.stride > 1 ? 5 : 4);
    uint32_t column_tiles = ceil_div(Tiling::grid_of(op, form).pitch, tile.columns);
    uint32_t tiles = ceil_div(column_tiles, queue.multiprocessors) *
                     ceil_div(pixel_tiles(queue, op, form, tile.rows), tile.lanes);
    return pipeline.to_start + multiplying + (tiles - 1) * std::max(multiplying, finishing) +
           finishing;
}

static tile_choice quickest_pipeline(const queue &queue, const op &op, gemm_form form)
{
    tile_choice best = {};
    double least = INFINITY;
    for (const Pipeline &pipeline : pipelines) {
        tile_choice tile = gemm_pipelined_tiles(&queue, &op, form, pipeline.tile);
        double time =
            tile.method == METHOD_TILED ? INFINITY : microseconds(queue, op, form, pipeline, tile);
        if (time < least) {
            least = time;
            best = tile;
        }
    }
    return best;
}

/* Being direct costs more at the end, which takes many pixels of part-filled panels to repay. */
static tile_choice weight_pipeline(const queue &queue, const op &op)
{
    auto by = [&](gemm_method method) {
        return gemm_pipelined_tiles(&queue, &op, FORM_WEIGHT_GRADIENT, {method, {}, 0, 0, 0, 0});
    };
    tile_choice direct = by(METHOD_DIRECT);
    bool repays = op.input.pitch % PANEL &&
                  queue.rows * layout_pixels(op.input) > 2 * STRIP_PIXELS * direct.splits;
    return direct.method == METHOD_DIRECT && repays ? direct : by(METHOD_SWEPT);
}

static tile_choice choose_tiles(const queue &queue, const op &op, gemm_form form)
{
    tile_choice pipelined = form == FORM_WEIGHT_GRADIENT ? weight_pipeline(queue, op)
                                                         : quickest_pipeline(queue, op, form);
    if (pipelined.method != METHOD_TILED)
        return pipelined;
    Shape product = shape_of(queue, op, form);
    tile_kind kind = kind_for(queue, op, form, product);
    bool pools = form == FORM_FORWARD && op.pools;
    uint32_t splits = pools ? 1 : splits_for(queue, op, product, shape_of(queue, op, kind));
    return {METHOD_TILED, kind, splits, 0, 0, 0};
}

void gemm_choose_tiles(const queue *queue, op *op)
{
    for (gemm_form form : {FORM_FORWARD, FORM_INPUT_GRADIENT, FORM_WEIGHT_GRADIENT})
        op->tiles[form] = choose_tiles(*queue, *op, form);
}

static size_t partials_of(const queue &queue, const op &op, gemm_form form)
{
    Shape product = shape_of(queue, op, form);
    return size_t(op.tiles[form].splits) * product.rows * (product.columns + VEC8);
}

size_t gemm_scratch(const queue *queue, const op *op)
{
    size_t most = 0;
    for (gemm_form form : {FORM_FORWARD, FORM_INPUT_GRADIENT, FORM_WEIGHT_GRADIENT})
        if (op->tiles[form].splits > 1 && op->tiles[form].method == METHOD_TILED)
            most = std::max(most, partials_of(*queue, *op, form));
    return most;
}

size_t gemm_weight_partials(const queue *queue, const op *op)
{
    bool pipelined = op->tiles[FORM_WEIGHT_GRADIENT].method != METHOD_TILED;
    return pipelined ? partials_of(*queue, *op, FORM_WEIGHT_GRADIENT) : 0;
}
