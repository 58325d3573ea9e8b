# Your own classes of photographs, from a ResNet that Ross Wightman's timm trained on ImageNet. TRAIN
# and TEST each have a folder of pictures for each class. The weights (Apache-2.0) are fetched with
# curl from the Hugging Face hub, unless WEIGHTS names a file of your own.
#
#   make TRAIN=a TEST=b frozen     fits a new last layer, in one pass; for a CPU
#   make TRAIN=a TEST=b tuned      fine-tunes all the layers; wants a GPU
#   make TRAIN=a TEST=b seeds      the same for three seeds, and their mean accuracy
#
# Each prints what nn-eval says of the test set. All that is made goes in work/; `make clean` before
# changing a variable.

ARCHITECTURE ?= resnet18
HF_ENDPOINT ?= https://huggingface.co
WEIGHTS ?= $(WORK)/$(ARCHITECTURE).safetensors
IMPORTING ?=
TRAINING ?=
TUNING ?= --epochs 16 --warmup 60 --label-smoothing 0.1 --crop 0.5
SCORING ?= --precision auto
SEEDS ?= 1 2 3

.DEFAULT_GOAL := frozen
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

frozen: $(WORK)/frozen-score.tsv
	cat $<
tuned: $(WORK)/tuned-$(firstword $(SEEDS))-score.tsv
	cat $<
seeds: $(SEEDS:%=$(WORK)/tuned-%-score.tsv)
	awk '$$1 == "accuracy" { print; sum += $$2; runs++ } END { print "mean\t" sum / runs }' $^

$(WORK)/$(ARCHITECTURE).safetensors: | $(WORK)
	curl -sSfL -o $@.part '$(HF_ENDPOINT)/timm/$(ARCHITECTURE).a1_in1k/resolve/main/model.safetensors'
	mv $@.part $@

$(WORK)/imported.nnt: $(WEIGHTS) | $(WORK)
	nn-import --architecture $(ARCHITECTURE) $(IMPORTING) -o $@ $<

$(WORK)/train.nnt: PICTURES = $(or $(TRAIN),$(error name the training pictures, with TRAIN=))
$(WORK)/test.nnt: PICTURES = $(or $(TEST),$(error name the test pictures, with TEST=))
$(WORK)/train.nnt $(WORK)/test.nnt: $(WORK)/imported.nnt
	nn-prep image --like $< -o $@ '$(PICTURES)'

# train SEED, OPTIONS
train = nn-init --seed $(1) --from $(WORK)/imported.nnt --data $< --drop 2 dense softmax | \
        $(TRAINER) --seed $(1) $(2) $(TRAINING) -o $@ - $<

$(WORK)/frozen.nnt: $(WORK)/train.nnt
	$(call train,1,--freeze body)
$(WORK)/tuned-%.nnt: $(WORK)/train.nnt
	$(call train,$*,$(TUNING))

$(WORK)/%-score.tsv: $(WORK)/%.nnt $(WORK)/test.nnt
	$(EVALUATOR) $(SCORING) -o $@ $^

.PHONY: frozen tuned seeds
