/* A band's patches as a matrix, for the GEMMs that round to bf16 or pass over zeros. */
#include "backend/cpu/conv.h"
#include "kernels/network/cpu/windows.h"

static void create(struct backend *backend, struct node *node)
{
    const struct conv *conv = node->own;
    size_t depth = node->weights.columns;
    for (size_t member = 0; member < backend->threads; member++) {
        struct conv_scratch *scratch = &conv->scratches[member];
        float *values =
            arena_allocate(&backend->arena, conv->band * depth + PATCH_SLACK, sizeof *values);
        scratch->patches = (struct matrix){ROLE_INPUTS, conv->band, depth, .values = values};
        scratch->gradient =
            (struct matrix){ROLE_GRADIENT, conv->band, .columns = node->weights.rows};
        add_copies(backend, node, &scratch->patches);
        add_copies(backend, node, &scratch->gradient);
    }
}

/* Packs only the copy that the coming product reads. */
static const struct matrix *take_patches(const struct worker *worker, const struct conv *conv,
                                         struct range rows, bool plain)
{
    const struct conv_scratch *scratch = &conv->scratches[worker->member];
    struct matrix patches = scratch->patches;
    *(plain ? &patches.transposed : &patches.plain) = NULL;
    patches_copy(patches.values, scratch->images, conv->corners + rows.first, rows.count,
                 conv->patch);
    pack(&patches, (struct tile){0, rows.count, 0, patches.columns});
    return &scratch->patches;
}

static void forward(const struct worker *worker, const struct node *node, struct range rows,
                    float *outputs)
{
    size_t filters = node->weights.rows, depth = node->weights.columns;
    const struct matrix *patches = take_patches(worker, node->own, rows, true);
    node->forward_gemm->multiply(&(struct product){
        patches, &node->weights, depth, {0, rows.count, 0, filters}, outputs, filters, false});
}

static void backward(const struct worker *worker, const struct node *node, struct range rows,
                     float *values)
{
    const struct gemm *gemm = node->backward_gemm;
    const struct conv *conv = node->own;
    const struct conv_scratch *scratch = &conv->scratches[worker->member];
    size_t filters = node->weights.rows, depth = node->weights.columns;
    struct matrix gradient = scratch->gradient;
    gradient.values = values;
    pack(&gradient, (struct tile){0, rows.count, 0, filters});

    const struct matrix *patches = take_patches(worker, conv, rows, false);
    gemm->multiply(&(struct product){
        &gradient, patches, rows.count, {0, filters, 0, depth}, scratch->sums, depth, true});
    if (!passes_gradient(node))
        return;
    float *of_patches = patches->values; /* which have served, and are still in cache */
    gemm->multiply(&(struct product){
        &gradient, &node->weights, filters, {0, rows.count, 0, depth}, of_patches, depth, false});
    patches_add_back(of_patches, scratch->image_gradient, conv->corners + rows.first, rows.count,
                     conv->patch);
}

const struct conv_method conv_im2col = {create, NULL, forward, backward, .transposes = false};
