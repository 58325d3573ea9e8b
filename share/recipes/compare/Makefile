# One network, trained in every way: time, speed-up and accuracy side by side.
#
#   make                                     speech, on Debian's festvox-ru
#   make SHARDS='4 16' TRAINING='--epochs 1'
#   make SHARDING='--sshlogin ash,elm'       more options for the runs on shards
#   make TRAIN=a.nnt TEST=b.nnt LAYERS='norm dense:256 relu dense softmax'
#
# The runs are one CPU thread, all threads, the GPU where there is one, and each number of
# one-thread shards. A time is that of the whole process, so keep the machine otherwise idle. All
# that is made goes in work/. Finished runs are kept; `make clean` before changing a variable.

CORPUS ?= /usr/share/festival/voices/russian/msu_ru_nsh_clunits
LAYERS ?= norm splice:5 dense:1024 relu dense:1024 relu dense:1024 relu dense softmax
TRAINING ?= --epochs 4
SHARDS ?= 2 4 8
SHARDING ?=

.DEFAULT_GOAL := all
include $(dir $(lastword $(MAKEFILE_LIST)))../trainer.mk

TRAIN ?= $(WORK)/train.nnt
TEST ?= $(WORK)/test.nnt
RUNS := one-thread all-threads $(if $(filter nn-train-gpu,$(TRAINER)),gpu) $(SHARDS:%=%-shards)
export LC_ALL := C

all: $(RUNS:%=$(WORK)/%.tsv)
	@awk -F '\t' 'BEGIN { print "run\tseconds\tspeed_up\taccuracy" } NR == 1 { one = $$2 } \
	    { printf "%s\t%.1f\t%.2f\t%.4f\n", $$1, $$2, one / $$2, $$3 }' $^

$(WORK)/train.nnt: ENDINGS = [1-46-9]
$(WORK)/test.nnt: ENDINGS = 0
$(WORK)/train.nnt $(WORK)/test.nnt: | $(WORK)
	nn-prep audio --bins 40 --labels '$(CORPUS)'/lab --states 3 -o $@ '$(CORPUS)'/wav/*$(ENDINGS).wav

$(WORK)/first.nnt: $(TRAIN) | $(WORK)
	nn-init --data $< -o $@ $(LAYERS)

$(WORK)/one-thread.tsv: COMMAND = nn-train-cpu --threads 1
$(WORK)/all-threads.tsv: COMMAND = nn-train-cpu
$(WORK)/gpu.tsv: COMMAND = nn-train-gpu
$(WORK)/%-shards.tsv: COMMAND = nn-train-dist --threads 1 $(SHARDING) --shards $(*:-shards=)
$(RUNS:%=$(WORK)/%.tsv): $(WORK)/%.tsv: $(WORK)/first.nnt $(TRAIN) $(TEST)
	@date +%s.%N >$(WORK)/$*.clock
	$(COMMAND) $(TRAINING) -o $(WORK)/$*.nnt $< $(TRAIN)
	@date +%s.%N >>$(WORK)/$*.clock
	@nn-eval -o $(WORK)/$*.scores $(WORK)/$*.nnt $(TEST)
	@awk 'NR <= 2 { seconds = $$1 - seconds } $$1 == "accuracy" { accuracy = $$2 } \
	    END { print "$*\t" seconds "\t" accuracy }' CONVFMT=%.6f $(WORK)/$*.clock $(WORK)/$*.scores >$@

.PHONY: all
.NOTPARALLEL:
.DELETE_ON_ERROR:
