# Included by recipes: finds the tools, and trains on the GPU where there is one.

PATH := $(PATH):$(abspath $(dir $(lastword $(MAKEFILE_LIST)))../../bin)
WORK ?= work

ifeq ($(origin TRAINER),undefined)
TRAINER := $(shell PATH='$(PATH)'; command -v nn-train-gpu >/dev/null && \
               nvidia-smi -L >/dev/null 2>&1 && echo nn-train-gpu || echo nn-train-cpu)
endif
EVALUATOR ?= nn-eval$(if $(filter nn-train-gpu,$(firstword $(TRAINER))),-gpu)

$(WORK):
	mkdir -p $@

clean:
	rm -rf $(WORK)

.PHONY: clean
.SECONDARY:
