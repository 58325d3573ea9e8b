/* The options that the trainers and nn-train-dist share, and the settings that they fill in. */
#ifndef CMD_TRAINING_OPTIONS_H
#define CMD_TRAINING_OPTIONS_H

#include "base/options.h"
#include "train/settings.h"

extern struct settings training_settings;
extern const struct option_entry training_options[];

/* After parsing: the defaults that depend on other options. */
void training_options_settle(void);

#endif
