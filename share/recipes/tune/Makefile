# The rate, width and dropout of a classifier or a regression, found by nn-evolve.
#
#   make                              clothes, on Debian's dataset-fashion-mnist
#   make TRAIN=a.nnt TEST=b.nnt       your own data
#
# Each trial runs ./try, on one thread, and is scored on a sixth of TRAIN that is held out. The best
# settings are then trained on all of TRAIN, and only that model sees TEST. It prints the settings,
# and what nn-eval says of the model. All that is made goes in work/, where journal.tsv lists the
# trials. Run it again to resume after a kill; `make clean` before changing ./try or a variable.

DATA ?= /usr/share/datasets/fashion-mnist
EVALUATIONS ?= 40
RATE ?= 1e-4:3e-2
WIDTH ?= 32:512
DROPOUT ?= 0:0.5
TRAINING ?= --batch 128 --epochs 3

TRY := $(dir $(lastword $(MAKEFILE_LIST)))try
# Small trials go faster side by side, a core each, than one at a time on a GPU.
export TRAINER ?= nn-train-cpu
.DEFAULT_GOAL := all
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

TRAIN ?= $(WORK)/train.nnt
TEST ?= $(WORK)/t10k.nnt

all: $(WORK)/best.tsv $(WORK)/model.nnt $(TEST)
	@awk 'NR == 1 { split($$0, name) } NR == 2 { for (i = 4; i <= NF; i++) print name[i] "\t" $$i }' $<
	nn-eval $(WORK)/model.nnt $(TEST)

$(WORK)/train.nnt $(WORK)/t10k.nnt: $(WORK)/%.nnt: | $(WORK)
	nn-prep idx -o $@ '$(DATA)/$*-images-idx3-ubyte.gz' '$(DATA)/$*-labels-idx1-ubyte.gz'

# The journal cannot tell that the data has changed.
$(WORK)/part-train.nnt: $(TRAIN) | $(WORK)
	rm -f $(WORK)/journal.tsv
	nn-split --holdout 0.1667 --prefix $(WORK)/part- $<

$(WORK)/best.tsv: $(WORK)/part-train.nnt
	nn-evolve --evaluations $(EVALUATIONS) --journal $(WORK)/journal.tsv -o $@ \
	    --param rate=$(RATE):log --param width=$(WIDTH):log:int --param dropout=$(DROPOUT) -- \
	    sh '$(TRY)' $< $(WORK)/part-test.nnt {rate} {width} {dropout} --threads 1 $(TRAINING)

$(WORK)/model.nnt: $(WORK)/best.tsv $(TRAIN)
	sh '$(TRY)' $(TRAIN) - $$(tail -n 1 $< | cut -f 4-) $(TRAINING) -o $@

.PHONY: all
