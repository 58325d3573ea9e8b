#include "cmd/prep.h"
#include "prep/array/kaldi.h"

int kaldi_main(int argc, char **argv)
{
    struct kaldi_options kaldi = {0};
    const struct option_entry options[] = {
        {"skip-bad", NULL, "name each utterance that cannot be used, and go on",
         .flag = &kaldi.skip_bad},
        {0},
    };
    const struct command command = {
        .name = "nn-prep kaldi",
        .operands = "FEATS [ALIGNMENTS]",
        .summary = "Read Kaldi archives of features and labels: binary, compressed or text.",
        .example = "copy-feats scp:feats.scp ark:- | nn-prep kaldi - pdf.ark > train.nnt",
        .options = options,
        .most_operands = 2,
    };

    struct prep prep = {0};
    if (prep_start(&prep, &command, NULL, argc, argv) < 0)
        return prep_finish(&prep, -1);
    kaldi.features = prep.operands.count > 0 ? prep.operands.word[0] : "-";
    kaldi.alignments = prep.operands.count > 1 ? prep.operands.word[1] : NULL;
    return prep_finish(&prep, prep_kaldi(&prep.job, &kaldi));
}
