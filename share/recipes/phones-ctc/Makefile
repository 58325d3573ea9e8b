# Phones from speech, with no times to learn from: Nickolay V. Shmyrev's Russian recordings, in
# Debian's festvox-ru. Each label file is cut down to its string of phones.
#
#   make                 prepares, trains, and scores the test set greedily; a word is a phone
#   make CORPUS=DIR      where DIR has the folders wav and lab
#
# Files that end in 0 are the test set, and those in 5 the validation set. All that is made goes in
# work/. An interrupted run goes on from its checkpoint; `make clean` before changing a variable.

CORPUS ?= /usr/share/festival/voices/russian/msu_ru_nsh_clunits
LAYERS ?= auto
TRAINING ?=

.DEFAULT_GOAL := all
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

all: $(WORK)/model.nnt $(WORK)/test.nnt
	nn-decode --score $^

$(WORK)/train.nnt: ENDINGS = [1-46-9]
$(WORK)/valid.nnt: ENDINGS = 5
$(WORK)/test.nnt: ENDINGS = 0
$(WORK)/train.nnt $(WORK)/valid.nnt $(WORK)/test.nnt: | $(WORK)
	awk 'FNR == 1 { name = FILENAME; gsub(/.*\/|\.lab$$/, "", name); printf "\n%s", name } \
	     NF == 3 { printf " %s", $$3 }' '$(CORPUS)'/lab/*$(ENDINGS).lab | \
	    nn-prep audio --bins 40 --transcripts - --units words -o $@ '$(CORPUS)'/wav/*$(ENDINGS).wav

$(WORK)/model.nnt: $(WORK)/train.nnt $(WORK)/valid.nnt
	nn-init --data $< $(LAYERS) | $(TRAINER) $(TRAINING) --checkpoint $@.checkpoint \
	    --valid $(WORK)/valid.nnt --log $(WORK)/log.tsv -o $@ - $<

.PHONY: all
