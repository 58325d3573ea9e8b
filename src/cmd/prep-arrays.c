#include "cmd/prep.h"
#include "prep/array/arrays.h"

static int run(struct command command, enum array_format format, int argc, char **argv)
{
    struct array_options arrays = {.format = format};
    const struct option_entry options[] = {
        {"answers", ARRAY_ANSWER_CHOICES, "what LABELS holds (auto: reals are targets)",
         .choice = &arrays.answer_kind},
        {"missing", "refuse|keep", "what to do about NaN in the rows (refuse)",
         .choice = &arrays.keeps_missing},
        {0},
    };
    command.options = options;
    command.most_operands = 2;

    struct prep prep = {0};
    if (prep_start(&prep, &command, NULL, argc, argv) < 0)
        return prep_finish(&prep, -1);
    arrays.rows = prep.operands.count > 0 ? prep.operands.word[0] : "-";
    arrays.answers = prep.operands.count > 1 ? prep.operands.word[1] : NULL;
    return prep_finish(&prep, prep_arrays(&prep.job, &arrays));
}

int idx_main(int argc, char **argv)
{
    const struct command command = {
        .name = "nn-prep idx",
        .operands = "IMAGES [LABELS]",
        .summary = "Read arrays in the IDX format of MNIST, plain or packed with gzip.",
        .example = "nn-prep idx train-images-idx3-ubyte.gz train-labels-idx1-ubyte.gz > train.nnt",
    };
    return run(command, ARRAY_IDX, argc, argv);
}

int npy_main(int argc, char **argv)
{
    const struct command command = {
        .name = "nn-prep npy",
        .operands = "X [LABELS]",
        .summary = "Read arrays saved by NumPy, with the rows along the first axis.",
        .example = "nn-prep npy x.npy y.npy > train.nnt",
    };
    return run(command, ARRAY_NPY, argc, argv);
}
