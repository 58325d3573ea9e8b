# Exercises from a watch's motion sensors: the series of David Burns et al., which come with PyPI's
# seglearn. TRAIN and TEST are tables with a row for each instant, in order of time. One column says
# which series a row belongs to, and one gives that series' class.
#
#   make TRAIN=train.csv TEST=test.csv     trains, and prints what nn-eval says of the test series
#
# Keep each person to one of the two tables. All that is made goes in work/; `make clean` before
# changing a variable.

ITEM ?= series
LABEL ?= label
LAYERS ?= auto
TRAINING ?=

TRAINER ?= nn-train-cpu
.DEFAULT_GOAL := all
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

all: $(WORK)/model.nnt
	nn-prep table --like $< '$(or $(TEST),$(error name the test table, with TEST=))' | nn-eval $<

$(WORK)/train.nnt: | $(WORK)
	nn-prep table --item '$(ITEM)' --label '$(LABEL)' -o $@ \
	    '$(or $(TRAIN),$(error name the training table, with TRAIN=))'

$(WORK)/model.nnt: $(WORK)/train.nnt
	nn-init --data $< $(LAYERS) | $(TRAINER) $(TRAINING) --log $(WORK)/log.tsv -o $@ - $<

.PHONY: all
