/* The embedding of a table's cells, which has no gradient to pass on. */
#include "backend/cuda/network.h"

/* The scratch holds the fields' rows. */
static size_t configure(const struct backend *backend, struct node *node)
{
    const struct encoder *encoder = &backend->model->encoder;
    for (size_t i = 0; i < encoder->field_count; i++)
        node->op.most_bins = larger(node->op.most_bins, encoder->rows[i].bins);
    return encoder->field_count * sizeof *encoder->rows / sizeof(float);
}

static int prepare(struct backend *backend, struct node *node)
{
    node->op.fields = (const struct field_rows *)node->op.scratch;
    return cuda_check(cudaMemcpyAsync(node->op.scratch, backend->model->encoder.rows,
                                      node->scratch_size * sizeof(float), cudaMemcpyHostToDevice,
                                      backend->queue.stream),
                      "copying the model");
}

static int forward(const struct launch *launch)
{
    embed_forward(&launch->queue, &launch->backend->parameters, &launch->op);
    return 0;
}

static int backward(const struct launch *launch, const struct gradient_sink *sink)
{
    (void)sink;
    embed_update(&launch->queue, &launch->backend->parameters, &launch->op);
    return 0;
}

const struct node_kind cuda_embed = {configure, prepare, forward, backward, NULL};
