/* A band's products in fp32, straight from the images. Only the filters and gradient are packed. */
#include "backend/cpu/conv.h"

/* Going backward, each line of the window has panels of its own. */
static size_t line_size(const struct node *node)
{
    const struct conv *conv = node->own;
    return node->weights.rows * round_up(conv->patch.columns, PANEL);
}

static void create(struct backend *backend, struct node *node)
{
    struct conv *conv = node->own;
    struct arena *arena = &backend->arena;
    size_t filters = node->weights.rows, depth = node->weights.columns;
    size_t padded = round_up(filters, PANEL);
    conv->taps = arena_allocate(arena, depth, sizeof *conv->taps);
    conv->by_filter = multiples_of(backend, 1, filters);
    conv->by_row = multiples_of(backend, filters, larger(conv->band, depth));
    for (size_t i = 0; !arena->failed && i < depth; i++)
        conv->taps[i] =
            (uint32_t)(i / conv->patch.columns * conv->patch.stride + i % conv->patch.columns);
    if (!backend->plan.updates) {
        conv->own_filters = arena_allocate(arena, padded * depth, sizeof(float));
        return;
    }
    need_shared(backend, larger(padded * depth, conv->patch.rows * line_size(node)));
    for (size_t member = 0; member < backend->threads; member++)
        conv->scratches[member].panels = arena_allocate(arena, padded * conv->band, sizeof(float));
}

static float *packed_filters(const struct worker *worker, const struct conv *conv)
{
    return conv->own_filters ? conv->own_filters : worker->backend->shared;
}

static void pack_filters(const struct worker *worker, const struct node *node, bool backward)
{
    const struct conv *conv = node->own;
    const float *weights = node->weights.values;
    float *packed = packed_filters(worker, conv);
    size_t filters = node->weights.rows, depth = node->weights.columns, run = conv->patch.columns;
    if (backward ? !passes_gradient(node) : worker->backend->passes > 0)
        return;
    struct range mine = my_share(worker, backward ? run : filters, PANEL);
    for (size_t column = mine.first; column < mine.first + mine.count; column += PANEL) {
        if (!backward)
            pack_panel(packed + column * depth, weights + column * depth, depth, 1,
                       filters - column, depth);
        for (size_t line = 0; backward && line < conv->patch.rows; line++)
            pack_panel(packed + line * line_size(node) + column * filters,
                       weights + line * run + column, filters, depth, run - column, 1);
    }
    barrier(worker);
}

static void forward(const struct worker *worker, const struct node *node, struct range rows,
                    float *outputs)
{
    const struct conv *conv = node->own;
    size_t filters = node->weights.rows, depth = node->weights.columns;
    indirect_multiply(worker->backend->vectors,
                      &(struct indirect_product){
                          rows.count,
                          filters,
                          depth,
                          .left = conv->scratches[worker->member].images,
                          .left_rows = conv->corners + rows.first,
                          .terms = conv->taps,
                          .right = packed_panels(packed_filters(worker, conv), depth),
                          .result = outputs,
                          .result_rows = conv->by_row,
                      });
}

static void add_weight_gradient(const struct worker *worker, const struct node *node,
                                struct range rows, const float *gradient)
{
    const struct conv *conv = node->own;
    const struct conv_scratch *scratch = &conv->scratches[worker->member];
    size_t filters = node->weights.rows;
    for (size_t column = 0; column < filters; column += PANEL)
        pack_panel(scratch->panels + column * rows.count, gradient + column, rows.count, filters,
                   filters - column, 1);
    indirect_multiply(worker->backend->vectors,
                      &(struct indirect_product){
                          node->weights.columns,
                          filters,
                          rows.count,
                          .left = scratch->images,
                          .left_rows = conv->taps,
                          .terms = conv->corners + rows.first,
                          .right = packed_panels(scratch->panels, rows.count),
                          .result = scratch->sums,
                          .result_rows = conv->by_row,
                          .add = true,
                      });
}

static void backward(const struct worker *worker, const struct node *node, struct range rows,
                     float *gradient)
{
    const struct conv *conv = node->own;
    size_t filters = node->weights.rows;
    add_weight_gradient(worker, node, rows, gradient);
    for (size_t line = 0; passes_gradient(node) && line < conv->patch.rows; line++) {
        const float *panels = packed_filters(worker, conv) + line * line_size(node);
        indirect_multiply(worker->backend->vectors,
                          &(struct indirect_product){
                              rows.count,
                              conv->patch.columns,
                              filters,
                              .left = gradient,
                              .left_rows = conv->by_row,
                              .terms = conv->by_filter,
                              .right = packed_panels(panels, filters),
                              .result = conv->scratches[worker->member].image_gradient +
                                        line * conv->patch.stride,
                              .result_rows = conv->corners + rows.first,
                              .add = true,
                          });
    }
}

const struct conv_method conv_direct = {create, pack_filters, forward, backward,
                                        .transposes = true};
