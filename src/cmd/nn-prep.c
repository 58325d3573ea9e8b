#include <string.h>

#include "cmd/prep.h"

static const struct {
    const char *name;
    int (*main)(int argc, char **argv);
} subcommands[] = {
    {"audio", audio_main}, {"idx", idx_main}, {"image", image_main}, {"kaldi", kaldi_main},
    {"norm", norm_main},   {"npy", npy_main}, {"table", table_main},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < COUNT_OF(subcommands); i++)
        if (strcmp(argv[1], subcommands[i].name) == 0)
            return subcommands[i].main(argc - 1, argv + 1);

    const struct command command = {
        .name = "nn-prep",
        .operands = "KIND [FILE]...",
        .summary =
            "Turn files of one KIND into a data set. nn-prep KIND --help lists its options.\n\n"
            "  audio   recordings, to filter banks or cepstra\n"
            "  image   PNG and JPEG images\n"
            "  table   a table of text, such as CSV\n"
            "  idx     arrays in the format of MNIST\n"
            "  npy     arrays saved by NumPy\n"
            "  kaldi   a Kaldi archive\n"
            "  norm    a data set, to be normalised",
        .example = "nn-prep table --label species birds.csv > birds.nnt",
        .most_operands = ANY_NUMBER,
    };
    /* Only the first word is ours: the options after it belong to the kind that was meant. */
    tool_start(&command, argc > 2 ? 2 : argc, argv);
    return tool_finish(failure_as(STATUS_USAGE, "the first word must be audio, image, table, idx, "
                                                "npy, kaldi or norm; try --help"));
}
