# Three networks, ranked on pictures whose labels are withheld, and then checked against the labels.
# The pictures are Zalando Research's Fashion-MNIST, in Debian's dataset-fashion-mnist.
#
#   make          three learning rates, where the hat does fairly well
#   make sizes    three widths, where it fails
#   make TRAIN=a.nnt TEST=b.nnt NEW=b-without-labels.nnt
#
# Each prints the networks in the order of hat_variance, which comes from their posteriors alone,
# beside their true errors. squared_error is in the same unit, and much the larger: a picture that
# fools all three is an error that they share, and the hat cannot see those.
#
# Too high a rate leaves a network with noise of its own, which is what the hat measures. But narrow
# networks fall short in the same ways, so the one between the others seems the best. An estimate
# that is clearly negative gives that away.
#
# All that is made goes in work/; `make clean` before changing a variable.

DATA ?= /usr/share/datasets/fashion-mnist
TRAINING ?= --batch 64 --epochs 5

calm_TRAINING ?= --rate 0.001
brisk_TRAINING ?= --rate 0.002 --schedule constant
rash_TRAINING ?= --rate 0.008 --schedule constant

LAYERS ?= norm dense:128 relu dense softmax
narrow_LAYERS ?= norm dense:6 relu dense softmax
middle_LAYERS ?= norm dense:16 relu dense softmax

.DEFAULT_GOAL := rates
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

TRAIN ?= $(WORK)/train.nnt
TEST ?= $(WORK)/t10k.nnt
NEW ?= $(WORK)/unlabelled.nnt
export LC_ALL := C

rates: $(patsubst %,$(WORK)/%.errors,calm brisk rash)
sizes: $(patsubst %,$(WORK)/%.errors,narrow middle wide)
$(WORK)/rates.tsv: $(patsubst %,$(WORK)/%.predictions,calm brisk rash)
$(WORK)/sizes.tsv: $(patsubst %,$(WORK)/%.predictions,narrow middle wide)

# So that they share as little as may be, each has a seed and a third of the training set to itself.
$(WORK)/calm.model $(WORK)/narrow.model: PART = 0
$(WORK)/brisk.model $(WORK)/middle.model: PART = 1
$(WORK)/rash.model $(WORK)/wide.model: PART = 2

rates sizes: %: $(WORK)/%.tsv
	@printf 'network\that_variance\tsquared_error\terror_rate\n'
	@awk -F '\t' 'NR == FNR { hat[$$1] = $$2; next } \
	    { printf "%s\t%.5f\t%.5f\t%.4f\n", $$1, hat[$$1], $$2, $$3 }' $^ | sort -g -k 2

$(WORK)/train.nnt $(WORK)/t10k.nnt: $(WORK)/%.nnt: | $(WORK)
	nn-prep idx -o $@ '$(DATA)/$*-images-idx3-ubyte.gz' '$(DATA)/$*-labels-idx1-ubyte.gz'

$(WORK)/unlabelled.nnt: | $(WORK)
	nn-prep idx -o $@ '$(DATA)/t10k-images-idx3-ubyte.gz'

$(WORK)/part0.nnt: $(TRAIN) | $(WORK)
	nn-split --shards 3 --prefix $(WORK)/part $<

$(WORK)/%.model: $(WORK)/part0.nnt
	nn-init --data $(TRAIN) --seed $(PART) $(or $($*_LAYERS),$(LAYERS)) | \
	    $(TRAINER) $(TRAINING) $($*_TRAINING) -o $@ - $(WORK)/part$(PART).nnt

$(WORK)/%.predictions: $(WORK)/%.model $(NEW)
	nn-predict -o $@ $^

$(WORK)/rates.tsv $(WORK)/sizes.tsv:
	nn-hat --names $$(echo $(basename $(^F)) | tr ' ' ,) --bootstrap 1000 -o $@ $^

# Only this rule sees the labels of the test set. nn-info says which column is which class.
$(WORK)/%.errors: $(WORK)/%.model $(TEST)
	nn-predict -o $(WORK)/$*.labelled $^
	@{ nn-info $(WORK)/$*.labelled; echo; nn-dump --labels $(WORK)/$*.labelled; } >$(WORK)/$*.text
	@awk -F '\t' '!NF { below = 1; next } \
	    !below { if (sub(/^feature\.column\./, "", $$1)) column[$$2] = $$1 + 1; next } \
	    { best = 2; right = column[$$1]; rows++; \
	      for (i = 2; i <= NF; i++) squares += ($$i - (i == right)) ^ 2; \
	      for (i = 2; i <= NF; i++) if ($$i > $$best) best = i; \
	      values += NF - 1; wrong += best != right } \
	    END { print "$*\t" squares / values "\t" wrong / rows }' $(WORK)/$*.text >$@

.PHONY: rates sizes
.DELETE_ON_ERROR:
