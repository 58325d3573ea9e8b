/* Which tile suits a product, by a model of where its time goes. There is no device code here. */
#include "cuda/product.cuh"

struct Shape {
    uint32_t rows, columns, depth;
};

static Shape shape_of(const queue &queue, const unit &unit, Form form)
{
    uint32_t rows = queue.rows * (unit.kernel ? layout_pixels(unit.input) : 1);
    uint32_t outputs = unit.output.pitch, taps = unit.kernel * unit.kernel;
    if (form == FORM_FORWARD)
        return {rows, outputs, depth_of(unit)};
    if (form == FORM_LEARN)
        return {outputs, depth_of(unit), rows};
    return taps ? Shape{rows, unit.input.pitch, taps * outputs}
                : Shape{rows, depth_of(unit), outputs};
}

template <class Tile> constexpr Shape shape_of()
{
    return {Tile::rows, Tile::columns, Tile::terms};
}

static const Shape tiles[TILE_KINDS] = {
    shape_of<TinyTile>(), shape_of<SmallTile>(), shape_of<SquareTile>(),
    shape_of<TallTile>(), shape_of<LongTile>(),  shape_of<LargeTile>(),
};

/* In cycles of the busiest multiprocessor. */
static double cost_of(const queue &queue, Shape product, Shape tile, uint32_t splits)
{
    double blocks = double(parts_of(product.rows, tile.rows)) *
                    parts_of(product.columns, tile.columns) * splits;
    double turns = ceil(blocks / queue.multiprocessors);
    double terms = parts_of(parts_of(product.depth, tile.depth), splits) * tile.depth;
    double area = tile.rows * tile.columns;
    double block = terms * (2.0 * (tile.rows + tile.columns) / 40 + area / 2048) + area / 8 + 300;
    double adding = splits > 1 ? 3500 + 8.0 * splits * product.rows * product.columns /
                                            (20 * queue.multiprocessors)
                               : 0;
    return turns * block + adding;
}

#ifdef TUNING
extern "C" {
int tuning_tile[64][3], tuning_splits[64][3], tuning_chosen[64][3][5];
}
#endif

Choice choose_tiles(const queue &queue, const unit &unit, Form form)
{
    Shape product = shape_of(queue, unit, form);
    bool pools = form == FORM_FORWARD && unit.window > 1;
    Choice best = {};
    double least = INFINITY;
    for (int kind = 0; kind < (queue.bf16 ? TILE_KINDS : 1); kind++) {
        Shape tile = queue.bf16 ? tiles[kind] : shape_of<ExactTile>();
        uint32_t most_splits =
            pools ? 1 : std::min(parts_of(product.depth, tile.depth), 2 * queue.multiprocessors);
        for (uint32_t splits = 1; splits <= most_splits; splits++) {
            double cost = cost_of(queue, product, tile, splits);
            if (cost < least) {
                least = cost;
                best = {TileKind(kind), splits};
            }
        }
    }
#ifdef TUNING
    int u = unit.tail.salt;
    if (tuning_tile[u][form])
        best = {TileKind(tuning_tile[u][form] - 1), pools ? 1u : tuning_splits[u][form]};
    int seen[] = {int(product.rows), int(product.columns), int(product.depth), best.tile,
                  int(best.splits)};
    memcpy(tuning_chosen[u][form], seen, sizeof seen);
#endif
    return best;
}

size_t product_scratch(const queue *queue, const unit *unit)
{
    size_t most = 0;
    for (Form form : {FORM_FORWARD, FORM_BACKWARD, FORM_LEARN}) {
        Shape product = shape_of(*queue, *unit, form);
        size_t splits = choose_tiles(*queue, *unit, form).splits;
        if (splits > 1)
            most = std::max(most, splits * product.rows * (product.columns + OCTET));
    }
    return most;
}
