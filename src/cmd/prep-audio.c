#include <limits.h>
#include <string.h>

#include "cmd/prep.h"
#include "prep/audio/audio.h"

static int parse_channel(const char *text, int *channel)
{
    uint64_t number;
    if (strcmp(text, "mix") == 0)
        *channel = CHANNEL_MIX;
    else if (parse_whole(text, &number) && number >= 1 && number <= INT_MAX)
        *channel = (int)number;
    else
        return failure_as(STATUS_USAGE, "--channel: '%s' is neither mix nor a number from 1", text);
    return 0;
}

/* Which options were typed, and not repeated by --like. */
struct given {
    bool states, tier, unlabelled, coefficients, units;
};

static int check(const struct audio_options *audio, struct given given)
{
    const struct mel_settings *mel = &audio->mel;
    if ((given.states || given.tier || given.unlabelled) && !audio->labels.path)
        return failure_as(STATUS_USAGE, "--%s needs --labels",
                          given.states ? "states"
                          : given.tier ? "tier"
                                       : "unlabelled");
    if (given.units && !audio->transcripts)
        return failure_as(STATUS_USAGE, "--units needs --transcripts");
    if (audio->labels.path && (audio->transcripts || audio->segments))
        return failure_as(STATUS_USAGE, "--labels cannot go with --%s",
                          audio->transcripts ? "transcripts" : "segments");
    if (audio->scp && (audio->corpus.list || audio->corpus.path_count))
        return failure_as(STATUS_USAGE, "--scp lists the recordings, so no others can be named");
    if (given.unlabelled && !*audio->labels.unlabelled)
        return failure_as(STATUS_USAGE, "--unlabelled needs a name");
    if (given.coefficients && mel->feature != FEATURE_MFCC)
        return failure_as(STATUS_USAGE, "--coefficients needs --feature mfcc");
    if (mel->feature == FEATURE_MFCC && mel->coefficients > mel->bins)
        return failure_as(STATUS_USAGE, "--coefficients %zu is more than --bins %zu",
                          mel->coefficients, mel->bins);
    if (mel->frame_shift > mel->frame_length)
        return failure_as(STATUS_USAGE, "--frame-shift is more than --frame-length");
    return 0;
}

int audio_main(int argc, char **argv)
{
    struct audio_options audio = {
        .mel = {.bins = 23,
                .coefficients = 13,
                .frame_length = 25,
                .frame_shift = 10,
                .low_frequency = 20},
        .states = 1,
    };
    struct mel_settings *mel = &audio.mel;
    const char *channel = NULL;
    struct given given = {0};
    const struct option_entry settings[] = {
        {"feature", FEATURE_CHOICES, "log mel energies, or cepstra (fbank)",
         .choice = &mel->feature},
        {"bins", "N", "mel bins (23)", .whole = &mel->bins, .least = 3, .most = MOST_BINS},
        {"coefficients", "N", "cepstra to keep (13)", .whole = &mel->coefficients, .least = 1,
         .most = MOST_BINS, .given = &given.coefficients},
        {"deltas", NULL, "add first and second derivatives", .flag = &audio.deltas},
        {"frame-length", "MS", "the length of a frame (25)", .real = &mel->frame_length,
         .least = 0.1, .most = 1000},
        {"frame-shift", "MS", "the step between frames (10)", .real = &mel->frame_shift,
         .least = 0.1, .most = 1000},
        {"low-frequency", "HZ", "where the bins begin (20)", .real = &mel->low_frequency,
         .most = MOST_RATE},
        {"high-frequency", "HZ", "where they end (half the rate)", .real = &mel->high_frequency,
         .least = -MOST_RATE, .most = MOST_RATE},
        {"rate", "HZ", "resample to HZ", .whole = &audio.rate, .least = LEAST_RATE,
         .most = MOST_RATE},
        {"channel", "N|mix", "take channel N, from 1, or the mean of all", .text = &channel},
        {"states", "N", "cut each labelled segment into N classes (1)", .whole = &audio.states,
         .least = 1, .most = MOST_STATES, .given = &given.states},
        {"tier", "NAME", "the tier of a TextGrid to take labels from", .text = &audio.labels.tier,
         .given = &given.tier},
        {"unlabelled", "NAME", "the label for time that has none", .text = &audio.labels.unlabelled,
         .given = &given.unlabelled},
        {"units", UNITS_CHOICES, "that transcripts are spelt in (characters)",
         .choice = &audio.units, .given = &given.units},
        {0},
    };
    const struct option_entry options[] = {
        {"labels", "DIR|MLF", "label frames from ESPS, HTK, TIMIT, Praat or Audacity files",
         .text = &audio.labels.path},
        {"transcripts", "FILE", "read lines of NAME TEXT, or of TEXT (NAME)",
         .text = &audio.transcripts},
        {"scp", "FILE", "read the recordings from lines of NAME PATH", .text = &audio.scp},
        {"segments", "FILE", "cut them by lines of NAME RECORDING START END",
         .text = &audio.segments},
        CORPUS_OPTIONS(&audio.corpus),
        {0},
    };
    const struct command command = {
        .name = "nn-prep audio",
        .operands = "[FILE|DIR]...",
        .summary =
            "Turn recordings into frames of features. A subfolder's name is its files' label.",
        .example = "nn-prep audio --bins 40 --transcripts train.text train > train.nnt",
        .options = options,
        .most_operands = ANY_NUMBER,
    };

    struct prep prep = {0};
    if (prep_start(&prep, &command, settings, argc, argv) < 0)
        return prep_finish(&prep, -1);
    audio.corpus.paths = prep.operands.word;
    audio.corpus.path_count = prep.operands.count;
    if (check(&audio, given) < 0 || (channel && parse_channel(channel, &audio.channel) < 0))
        return prep_finish(&prep, -1);
    return prep_finish(&prep, prep_audio(&prep.job, &audio));
}
