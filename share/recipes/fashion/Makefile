# Clothes from pictures: Zalando Research's Fashion-MNIST, in Debian's dataset-fashion-mnist.
#
#   make small       two hidden layers
#   make conv        two convolutions
#   make deep        six convolutions, with batch normalisation, shifts and flips; wants a GPU
#   make resnet9     a residual network of eight convolutions; wants a GPU
#   make slim        the same at a quarter of the width, for a CPU
#   make quick       whitening and six convolutions, by Muon, scored on six views; wants a GPU
#   make auto        what nn-init chooses
#   make try-slim    any of these, scored on a sixth of the training set that is held out
#
# The networks print what nn-eval says of the test set. Choose settings with the last, which
# never opens the test set. All that is made goes in work/; `make clean` before changing a variable.

DATA ?= /usr/share/datasets/fashion-mnist

small_LAYERS ?= norm dense:256 relu dense:128 relu dense softmax
small_TRAINING ?= --batch 128 --epochs 10

conv_LAYERS ?= norm conv:32:3 relu maxpool:2 conv:64:3 relu maxpool:2 dense:128 relu dense softmax
conv_TRAINING ?= --batch 128 --epochs 5

pair = conv:$(1):3 batchnorm relu conv:$(1):3 batchnorm relu maxpool:2
deep_LAYERS ?= norm $(call pair,32) $(call pair,64) $(call pair,128) dropout:0.3 dense softmax
deep_TRAINING ?= --batch 128 --epochs 20 --rate 0.003 --warmup 400 --decay 0.05 \
                 --label-smoothing 0.1 --shift 1 --flip

block = conv:$(1):3 batchnorm relu
twice = residual repeat:2 $(call block,$(1)) end end
resnet = norm $(call block,$(1)) $(call block,$(2)) maxpool:2 $(call twice,$(2)) \
         $(call block,$(3)) maxpool:2 $(call block,$(4)) maxpool:2 $(call twice,$(4)) \
         avgpool dense softmax

resnet9_LAYERS ?= $(call resnet,64,128,256,512)
resnet9_TRAINING ?= --batch 512 --epochs 25 --rate 0.003 --warmup 150 --decay 0.05 \
                    --label-smoothing 0.1 --shift 1 --flip

slim_LAYERS ?= $(call resnet,16,32,64,128)
slim_TRAINING ?= --batch 128 --epochs 2 --rate 0.003

group = conv:$(1):3 maxpool:2 batchnorm gelu conv:$(1):3 batchnorm gelu
quick_LAYERS ?= norm whiten batchnorm gelu $(call group,64) $(call group,256) $(call group,256) \
                maxpool dense softmax
quick_TRAINING ?= --optimizer muon --batch 1000 --epochs 11 --rate 0.15 --momentum 0.6 \
                  --schedule linear --label-smoothing 0.2 --shift 1 --mirror alternate
quick_SCORING ?= --views 6 --precision auto

auto_LAYERS ?= auto

NETWORKS := small conv deep resnet9 slim quick auto
.DEFAULT_GOAL := small
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

$(NETWORKS): %: $(WORK)/%.nnt $(WORK)/t10k.nnt
	$(EVALUATOR) $($*_SCORING) $^

$(WORK)/train.nnt $(WORK)/t10k.nnt: $(WORK)/%.nnt: | $(WORK)
	nn-prep idx -o $@ '$(DATA)/$*-images-idx3-ubyte.gz' '$(DATA)/$*-labels-idx1-ubyte.gz'

$(NETWORKS:%=$(WORK)/%.nnt): $(WORK)/%.nnt: $(WORK)/train.nnt
	nn-init --data $< $($*_LAYERS) | $(TRAINER) $($*_TRAINING) --log $(WORK)/$*.tsv -o $@ - $<

$(WORK)/part-train.nnt: $(WORK)/train.nnt
	nn-split --holdout 0.1667 --prefix $(WORK)/part- $<

$(NETWORKS:%=try-%): try-%: $(WORK)/part-train.nnt
	nn-init --data $< $($*_LAYERS) | $(TRAINER) $($*_TRAINING) - $< | \
	    $(EVALUATOR) $($*_SCORING) - $(WORK)/part-test.nnt

.PHONY: $(NETWORKS) $(NETWORKS:%=try-%)
