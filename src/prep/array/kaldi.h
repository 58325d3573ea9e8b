/*
 * nn-prep kaldi: an archive of features, and one of their alignments. Paths are borrowed.
 */
#ifndef PREP_ARRAY_KALDI_H
#define PREP_ARRAY_KALDI_H

#include "prep/job.h"

struct kaldi_options {
    const char *features;
    const char *alignments; /* or NULL */
    bool skip_bad;
};

int prep_kaldi(struct job *job, const struct kaldi_options *options);

#endif
