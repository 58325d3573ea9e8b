/*
 * The main() of each tool that comes as a pair, which differ only in the back end that they link.
 */
#ifndef CMD_MAINS_H
#define CMD_MAINS_H

#include "model/backend.h"

struct variant {
    const char *name, *summary, *example;
    const struct backend_table *table;
};

int trainer_main(const struct variant *variant, int argc, char **argv);
int evaluator_main(const struct variant *variant, int argc, char **argv);
int predictor_main(const struct variant *variant, int argc, char **argv);

#endif
