# Tests, linters and benchmarks. Included by the Makefile.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test-*.c))
UNIT_SUPPORT := $(call objects,$(filter-out tests/unit/test-%,$(wildcard tests/unit/*.c)))

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(call archives,tests/trial src/dump src/eval) $(PREP) \
                  $(call archives,src/dist src/train src/lm src/evolve src/hat kernels/hat) \
                  $(CPU) $(MODEL)
	$(LINK)
$(UNIT_TESTS): LIBRARIES = -lcmocka $(PREP_LIBS) $(BLAS_LIBS)

check: all $(UNIT_TESTS)
	NNPIPE_BIN='$(abspath $(BIN))' NNPIPE_SANITIZE='$(SANITIZE)' \
	    sh tests/run $(UNIT_TESTS) $(wildcard tests/cli/*.bats)

# PYTHON must have numpy, onnx, onnxruntime, safetensors and scikit-learn.
check-interop: all
	NNPIPE_BIN='$(abspath $(BIN))' NNPIPE_PYTHON='$(PYTHON)' \
	    sh tests/run $(filter-out %/lm.bats,$(wildcard tests/interop/*.bats))

# Needs Debian's bible-kjv and irstlm.
check-irstlm: $(BIN)/nn-lm
	NNPIPE_BIN='$(abspath $(BIN))' sh tests/run tests/interop/lm.bats

# PYTHON must have pyspark, which needs Java.
check-spark: all
	NNPIPE_BIN='$(abspath $(BIN))' PYSPARK_PYTHON='$(PYTHON)' sh tests/run tests/spark/rounds.bats

# What follows needs only OpenCL, libpng and the trainers' libraries: no bats, libsndfile or data sets.
COMPARE := $(BUILD)/tests/gpu/compare
TILES := $(BUILD)/tests/gpu/tiles
COMPARE_HAT := $(BUILD)/tests/gpu/compare-hat
SAMPLE := $(BUILD)/tests/bench/sample
CONVOLUTION := $(BUILD)/tests/bench/convolution
SLOW_LINK := $(BUILD)/tests/bench/slow-link
HAT_MAP := $(BUILD)/tests/bench/hat-map
TRAINING_TOOLS := $(addprefix $(BIN)/,nn-init nn-info nn-train-cpu nn-eval)
WITH_TOOLS = PATH='$(abspath $(BIN)):$(abspath $(dir $(COMPARE))):$(abspath $(dir $(SAMPLE)))':"$$PATH"

$(COMPARE): %: %.o $(call archives,tests/trial) $(CUDA) $(CPU) $(MODEL)
	$(LINK)
$(TILES): %: %.o $(BUILD)/tests/gpu/reference.o $(call archives,kernels/network/cuda) $(CORE)
	$(LINK)
$(CONVOLUTION): %: %.o $(call archives,kernels/network/cuda) $(CORE)
	$(LINK)
$(COMPARE): LIBRARIES = $(CUDA_LIBS) $(BLAS_LIBS)
$(COMPARE_HAT) $(HAT_MAP): %: %.o $(HAT_CUDA) $(call archives,src/hat kernels/hat) $(CORE)
	$(LINK)
$(TILES) $(CONVOLUTION) $(COMPARE_HAT) $(HAT_MAP): LIBRARIES = $(CUDA_RUNTIME)
$(TILES).o $(BUILD)/tests/gpu/reference.o $(CONVOLUTION).o $(HAT_MAP).o: COMPILE_FLAGS += $(CUDA_CFLAGS)
$(SLOW_LINK): %: %.o
	$(LINK)
$(SAMPLE): %: %.o $(BUILD)/src/cmd/tool.o $(CORE)
	$(LINK)

# CEC_DATA may name a folder with the data and reference values of CEC 2013: see tests/gpu/evolve.
gpu-tests: $(TILES) $(COMPARE) $(COMPARE_HAT) $(SAMPLE) $(CONVOLUTION) $(HAT_MAP) $(TRAINING_TOOLS) \
           $(addprefix $(BIN)/,$(GPU_TOOLS) nn-predict nn-evolve nn-hat nn-dump)
check-gpu: gpu-tests
	$(WITH_TOOLS) sh tests/run $(TILES) $(COMPARE) $(COMPARE_HAT) $(addprefix tests/gpu/,tools evolve hat)

# The same on any one GPU with the code for Ampere, and then with that for the GPUs after Hopper.
check-gpu-ptx: check-gpu-ptx-80 check-gpu-ptx-90
check-gpu-ptx-%:
	$(MAKE) BUILD=$(BUILD)/ptx-$* BIN=$(BUILD)/ptx-$*/bin CUDA_TARGETS='$(call cuda_ptx,$*)' check-gpu

# Only compiles the kernels, for each kind of GPU. sm_100 and sm_120 need CUDA 12.8.
cuda-targets: $(addprefix cuda-target-,80 86 89 90a 100 120)
cuda-target-%:
	$(MAKE) BUILD=$(BUILD)/sm-$* CUDA_TARGETS='$(call cuda_code,$*)' \
	    $(BUILD)/sm-$*/kernels/network/cuda.a $(BUILD)/sm-$*/kernels/hat/cuda.a

# PYTHON must have PyTorch, and for a GPU JAX too. BENCH holds options for tests/bench/train.py.
bench: $(SAMPLE) $(TRAINING_TOOLS)
	$(WITH_TOOLS) $(PYTHON) tests/bench/train.py cpu $(SAMPLE) $(BENCH)
bench-sequences: $(SAMPLE) $(TRAINING_TOOLS)
	$(WITH_TOOLS) $(PYTHON) tests/bench/sequences.py cpu $(SAMPLE) $(BENCH)
bench-shapes: $(SAMPLE) $(TRAINING_TOOLS)
	$(WITH_TOOLS) sh tests/bench/shapes $(BENCH)
bench-gpu: $(SAMPLE) $(BIN)/nn-init $(BIN)/nn-info $(BIN)/nn-train-gpu
	$(WITH_TOOLS) $(PYTHON) tests/bench/train.py gpu $(SAMPLE) $(BENCH)
bench-sequences-gpu: $(SAMPLE) $(BIN)/nn-init $(BIN)/nn-train-gpu
	$(WITH_TOOLS) $(PYTHON) tests/bench/sequences.py gpu $(SAMPLE) $(BENCH)
bench-convolutions: $(CONVOLUTION)
	$(PYTHON) tests/bench/convolutions.py $(CONVOLUTION)
# BENCH is cpu or gpu, and then the folder of another build's tools.
bench-builds: $(SAMPLE) $(TRAINING_TOOLS) $(if $(NVCC),$(BIN)/nn-train-gpu)
	$(WITH_TOOLS) $(PYTHON) tests/bench/builds.py $(SAMPLE) $(BENCH)
# PYTHON must have CuPy.
bench-hat-gpu: $(SAMPLE) $(HAT_MAP) $(BIN)/nn-hat $(BIN)/nn-dump
	$(HAT_MAP)
	$(WITH_TOOLS) NNPIPE_BIN='$(BIN)' $(PYTHON) tests/bench/hat.py cuda $(BENCH)
# PYTHON must have catboost, scikit-learn, and the packages that tests/bench/table_sets.py names.
bench-tables: all
	$(WITH_TOOLS) $(PYTHON) tests/bench/tables.py $(BENCH)
# PYTHON must have torchvision and onnxruntime. BENCH names the weights and the photographs.
bench-photos: all
	$(WITH_TOOLS) $(PYTHON) tests/bench/photos.py $(BENCH)
bench-shards: all $(SAMPLE) $(SLOW_LINK)
	$(WITH_TOOLS) tests/bench/shards $(BENCH)

sources = $(shell find $(wildcard src kernels tests share) $(1:%=-name '%' -o) -false)
C_SOURCES = $(filter-out $(if $(NVCC),,src/backend/cuda/% src/hat/cuda/% tests/bench/hat-map.c \
                tests/bench/convolution.c tests/gpu/tiles.c tests/gpu/reference.c),$(call sources,*.c))
FORMATTED = $(call sources,*.c *.h *.cu *.cuh)
SCRIPTS = $(filter-out src/runner/%,$(call sources,*.bats *.bash *.sh)) \
          $(shell grep -rIlE '^#!/bin/(ba)?sh' .ci share tests)
PYTHON_SOURCES = $(call sources,*.py)

lint: lint-format lint-shell lint-man lint-python $(C_SOURCES:%=tidy/%)
lint-format:
	clang-format --dry-run --Werror $(FORMATTED)
lint-shell:
	shellcheck --external-sources $(SCRIPTS)
	shellcheck --external-sources --check-sourced src/runner/main.sh
lint-man:
	cd man && mandoc -Tlint -Wwarning ./*.[157]
lint-python:
	ruff check --line-length 100 $(PYTHON_SOURCES)
	ruff format --check --line-length 100 $(PYTHON_SOURCES)
	mypy --strict --ignore-missing-imports --allow-untyped-calls --allow-untyped-decorators \
	    $(filter tests/bench/% share/%,$(PYTHON_SOURCES))
tidy/%:
	clang-tidy --quiet $* -- $(COMPILE_FLAGS) $(BLAS_CFLAGS) $(CUDA_CFLAGS)
format:
	clang-format -i $(FORMATTED)

.PHONY: bench-photos bench-sequences bench-tables bench-builds check-gpu-ptx cuda-targets check-interop check-irstlm check-spark bench-shards bench-hat-gpu
.PHONY: check gpu-tests check-gpu bench bench-shapes bench-gpu lint lint-format lint-shell lint-man lint-python format
