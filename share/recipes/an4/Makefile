# Words from speech: Carnegie Mellon's AN4, from https://github.com/cmusphinx/an4. DATA is the folder
# that has its etc/ and wav/.
#
#   make DATA=folder     trains on the transcripts, and scores the test set with a language model
#
# Every tenth training item is held out of a first model, on which nn-evolve chooses the language
# model's weight and the word penalty. The second model has them all. All that is made goes in
# work/. An interrupted run goes on from its checkpoint; `make clean` before changing a variable.

LAYERS ?= auto
TRAINING ?=
ORDER ?= 3
EVALUATIONS ?= 40

.DEFAULT_GOAL := all
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

FOLDER = '$(or $(DATA),$(error name the folder of AN4, with DATA=))'

all: $(WORK)/best.tsv $(WORK)/train.arpa $(WORK)/train-model.nnt $(WORK)/test.nnt
	nn-decode --score $$(awk 'NR == 2 { print "--lm-weight", $$4, "--penalty", $$5 }' $<) \
	    --lm $(wordlist 2,4,$^)

$(WORK)/train.text $(WORK)/test.text: $(WORK)/%.text: | $(WORK)
	cp $(FOLDER)/etc/an4_$*.transcription $@
$(WORK)/most.text: $(WORK)/train.text
	awk 'NR % 10' $< >$@
$(WORK)/valid.text: $(WORK)/train.text
	awk 'NR % 10 == 0' $< >$@

# The recordings are those that the transcripts name.
$(WORK)/train.nnt $(WORK)/most.nnt $(WORK)/valid.nnt $(WORK)/test.nnt: $(WORK)/%.nnt: $(WORK)/%.text
	sed 's|.*(\(.*\)).*|/\1.|' $< >$(WORK)/$*.names
	find $(FOLDER)/wav -type f | grep -F -f $(WORK)/$*.names | LC_ALL=C sort | \
	    nn-prep audio --bins 40 --list - --transcripts $< -o $@

$(WORK)/%.arpa: $(WORK)/%.text
	sed 's|([^(]*$$||; s|</*s>||g' $< | nn-lm --order $(ORDER) --arpa $@ - >/dev/null

$(WORK)/%-model.nnt: $(WORK)/%.nnt
	nn-init --data $< $(LAYERS) | \
	    $(TRAINER) $(TRAINING) --checkpoint $@.checkpoint --log $(WORK)/$*.tsv -o $@ - $<

$(WORK)/best.tsv: $(WORK)/most.arpa $(WORK)/most-model.nnt $(WORK)/valid.nnt
	nn-evolve --evaluations $(EVALUATIONS) --param weight=0:3 --param penalty=-5:5 -o $@ -- \
	    sh -c 'nn-decode --threads 1 --score "$$@" | grep ^word_error_rate' - \
	    --lm-weight {weight} --penalty {penalty} --lm $^

.PHONY: all
