/*
 * The transcripts of a corpus, from a file in Kaldi's form, "NAME TEXT", or in Sphinx's,
 * "<s> TEXT </s> (NAME)", and the units that spell them.
 *
 * Transcripts start as all zeros, and own what they hold. Errors name their file.
 */
#ifndef PREP_AUDIO_TRANSCRIPTS_H
#define PREP_AUDIO_TRANSCRIPTS_H

#include "prep/corpus.h"

enum units { UNITS_CHARACTERS, UNITS_WORDS };
#define UNITS_CHOICES "characters|words"

struct transcripts {
    char **texts; /* by the corpus's files: words with one space between, or NULL for none */
    size_t count;
};

/* Takes the files that have no transcript out of the corpus, with a warning. */
int transcripts_read(struct transcripts *transcripts, const char *path, struct corpus *corpus);
void transcripts_free(struct transcripts *transcripts);

/* Replaces `labels` with an int32_t for each unit of a text: its place in `classes`, which grow. */
int transcript_spell(const char *text, enum units units, struct names *classes,
                     struct buffer *labels);

#endif
