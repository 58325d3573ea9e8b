/*
 * nn-import: a model from ONNX, or from the tensors of a known architecture. The file is a
 * stranger's: nothing in it is trusted, run or opened.
 *
 * The caller owns everything, and frees the model even on failure.
 */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "import/builder.h"

enum architecture { RESNET18, RESNET34, RESNET50, FROM_ONNX };
#define ARCHITECTURE_CHOICES "resnet18|resnet34|resnet50"

struct import_options {
    int architecture;
    const char *classes; /* the path of a list of names, or NULL */
    bool targets;        /* the outputs are numbers, and not classes */

    /* How pictures are prepared. Each is zero or NULL where it was not given. */
    size_t width, height;
    const char *fit;
    size_t colours;           /* how many means and scales there are: 1 or 3 */
    double mean[3], scale[3]; /* of values from 0 to 1 */
};

int import_bytes(struct model *model, struct slice file, const struct import_options *options);
/* Errors name the file. */
int import_file(struct model *model, const char *path, const struct import_options *options);

/* For the readers, resnet.c and onnx.c. */

int import_resnet(struct model *model, struct slice file, const struct import_options *options);
int import_onnx(struct model *model, struct slice file, const struct import_options *options);
/* Starts a builder on rows of the schema's shape, as the options say that pictures are prepared. */
int import_begin(struct builder *builder, struct model *model,
                 const struct import_options *options);
/* Settles the model's answers, unless it has them, and finishes it. */
int import_end(struct builder *builder, struct operation *last, bool has_softmax,
               const struct import_options *options);

#endif
