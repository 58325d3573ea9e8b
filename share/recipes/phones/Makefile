# Phone states from speech: Nickolay V. Shmyrev's Russian recordings, in Debian's festvox-ru.
#
#   make                                     prepares, trains, and scores the test set
#   make TRAINER=nn-train-cpu                even where there is a GPU
#   make TRAINER='nn-train-dist --shards 8'
#   make CORPUS=DIR                          where DIR has the folders wav and lab
#
# Files that end in 0 are the test set, and those in 5 the validation set. All that is made goes in
# work/. An interrupted run goes on from its checkpoint; `make clean` before changing a variable.

CORPUS ?= /usr/share/festival/voices/russian/msu_ru_nsh_clunits
LAYERS ?= norm splice:5 dense:1024 relu dense:1024 relu dense:1024 relu dense softmax
TRAINING ?= --epochs 4

.DEFAULT_GOAL := all
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

all: $(WORK)/model.nnt $(WORK)/test.nnt
	nn-eval $^

$(WORK)/train.nnt: ENDINGS = [1-46-9]
$(WORK)/valid.nnt: ENDINGS = 5
$(WORK)/test.nnt: ENDINGS = 0
$(WORK)/train.nnt $(WORK)/valid.nnt $(WORK)/test.nnt: | $(WORK)
	nn-prep audio --bins 40 --labels '$(CORPUS)'/lab --states 3 -o $@ '$(CORPUS)'/wav/*$(ENDINGS).wav

$(WORK)/first.nnt: $(WORK)/train.nnt
	nn-init --data $< -o $@ $(LAYERS)

RESUMING = $(if $(findstring nn-train-dist,$(TRAINER)),--work $(WORK)/rounds,--checkpoint $@.checkpoint)
$(WORK)/model.nnt: $(WORK)/first.nnt $(WORK)/train.nnt $(WORK)/valid.nnt
	$(TRAINER) $(TRAINING) $(RESUMING) --valid $(WORK)/valid.nnt --log $(WORK)/log.tsv -o $@ \
	    $(WORK)/first.nnt $(WORK)/train.nnt

.PHONY: all
