# Small photographs in ten classes: Alex Krizhevsky's CIFAR-10, from
# https://www.cs.toronto.edu/~kriz/cifar.html. DATA is a folder with train/ and test/, each of
# which has a folder of pictures for each class.
#
#   make DATA=folder           trains, and prints what nn-eval says of the test set; wants a GPU
#   make DATA=folder seeds     the same for five seeds, and their mean accuracy
#   make DATA=folder try       scores a tenth of the training set instead, which is held out
#
# The network and its training follow Keller Jordan's airbench. Choose settings with the last, which
# never opens the test set. All that is made goes in work/; `make clean` before changing a variable.

group = conv:$(1):3 maxpool:2 batchnorm gelu conv:$(1):3 batchnorm gelu
LAYERS ?= norm whiten batchnorm gelu $(call group,64) $(call group,256) $(call group,256) \
          maxpool dense softmax
TRAINING ?= --optimizer muon --batch 1000 --epochs 10 --rate 0.2 --momentum 0.6 \
            --schedule linear --label-smoothing 0.2 --shift 2 --mirror alternate
SCORING ?= --views 6 --precision auto
SEEDS ?= 1 2 3 4 5

.DEFAULT_GOAL := score
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

score: $(WORK)/score-$(firstword $(SEEDS)).tsv
	cat $<

seeds: $(SEEDS:%=$(WORK)/score-%.tsv)
	awk '$$1 == "accuracy" { print; sum += $$2; runs++ } END { print "mean\t" sum / runs }' $^

$(WORK)/train.nnt $(WORK)/test.nnt: $(WORK)/%.nnt: | $(WORK)
	nn-prep image -o $@ '$(or $(DATA),$(error name the folder of pictures, with DATA=))/$*'

$(WORK)/model-%.nnt: $(WORK)/train.nnt
	nn-init --seed $* --data $< $(LAYERS) | $(TRAINER) --seed $* $(TRAINING) --log $(WORK)/log-$*.tsv -o $@ - $<

$(WORK)/score-%.tsv: $(WORK)/model-%.nnt $(WORK)/test.nnt
	$(EVALUATOR) $(SCORING) -o $@ $^

$(WORK)/part-train.nnt: $(WORK)/train.nnt
	nn-split --holdout 0.1 --prefix $(WORK)/part- $<

try: $(WORK)/part-train.nnt
	nn-init --data $< $(LAYERS) | $(TRAINER) $(TRAINING) - $< | $(EVALUATOR) $(SCORING) - $(WORK)/part-test.nnt

.PHONY: score seeds try
