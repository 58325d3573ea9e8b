/*
 * The main() of both trainers, which differ only in the back end that they link.
 */
#ifndef CMD_TRAINER_H
#define CMD_TRAINER_H

#include "model/backend.h"

struct trainer {
    const char *name, *summary, *example;
    const struct backend_table *table;
};

int trainer_main(const struct trainer *trainer, int argc, char **argv);

#endif
