# Plain `make` builds every tool into bin/. Variables may be set on the command line, or in
# config.mk, which ./configure writes.
#
#   make check        the tests that need no GPU        make bench       CPU speed against peers
#   make check-gpu    the tests that need one           make bench-gpu   GPU speed against peers
#   make lint         formatters and linters            make fuzz        libFuzzer on the parsers
#   make format       lay out the C and CUDA code       make clean
#   make install      also uninstall, dist, distcheck   make check-interop   against onnxruntime

VERSION := 0.1.0

CONFIG ?= config.mk
-include $(CONFIG)

# SANITIZE=address,undefined builds a second set of tools, apart from the first.
ifdef SANITIZE
BUILD ?= build/sanitize
BIN ?= $(BUILD)/bin
CFLAGS ?= -O2 -g -fno-omit-frame-pointer
SANITIZER_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all
NVCC :=
endif
BUILD ?= build
BIN ?= bin
CFLAGS ?= -O3 -g
NVCCFLAGS ?= -O3
PKG_CONFIG ?= pkg-config
PYTHON ?= python3

# WERROR=1 makes every warning an error.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
INCLUDES := -Isrc -I.
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DNNPIPE_VERSION='"$(VERSION)"'
# With no contraction, each SIMD variant of a loop rounds alike. The other two let loops vectorise.
ARITHMETIC := -ffp-contract=off -fno-math-errno -fno-trapping-math
COMPILE_FLAGS = -std=c11 -pthread $(INCLUDES) $(DEFINES) $(WARNINGS) $(ARITHMETIC) $(CPPFLAGS)

BLAS_CFLAGS ?= $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags openblas 2>/dev/null))
BLAS_LIBS ?= $(shell $(PKG_CONFIG) --libs openblas 2>/dev/null || echo -lopenblas)

# NVCC= (empty) builds without CUDA. Graphs of overlapping kernels need release 12.3. An nvcc may
# also reject this machine's gcc, so until it has built the kernels, it is tried first.
ifeq ($(origin NVCC),undefined)
FOUND_NVCC := $(firstword $(shell command -v nvcc) \
                          $(wildcard $(CUDA_HOME)/bin/nvcc /usr/local/cuda/bin/nvcc))
NVCC := $(if $(FOUND_NVCC),$(shell [ $(BUILD)/kernels/network/cuda.a -nt $(FOUND_NVCC) ] || \
            $(FOUND_NVCC) -std=c++17 -arch=sm_80 -x cu -ptx -o /dev/null kernels/common/warp.cuh \
                2>/dev/null && echo $(FOUND_NVCC)))
endif
CUDA_ROOT := $(if $(NVCC),$(abspath $(dir $(realpath $(shell command -v $(NVCC))))..))
CUDA_FOLDER = $(dir $(firstword $(wildcard $(CUDA_ROOT)/$(1) $(CUDA_ROOT)/targets/*/$(2))))
CUDA_CFLAGS ?= $(addprefix -isystem ,$(filter-out /usr/include/,\
                 $(call CUDA_FOLDER,include/cublasLt.h,include/cublasLt.h)))
CUDA_LIBDIR ?= $(call CUDA_FOLDER,lib64/libcublasLt.so,lib/libcublasLt.so)
# Code for sm_80 serves sm_86 and sm_89 too, and the driver compiles the PTX for any other GPU. That
# fails where the toolkit is newer than the driver, so a GPU that is present gets code of its own.
cuda_code = $(foreach gpu,$(1),-gencode=arch=compute_$(gpu),code=sm_$(gpu))
cuda_ptx = $(foreach gpu,$(1),-gencode=arch=compute_$(gpu),code=compute_$(gpu))
ifeq ($(origin CUDA_TARGETS),undefined)
PRESENT_GPUS := $(if $(NVCC),$(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader \
                  2>/dev/null | tr -d . | grep -xE '87|[0-9]{3}'))
KNOWN_GPUS := $(if $(PRESENT_GPUS),$(subst sm_,,$(shell $(NVCC) --list-gpu-code)))
CUDA_TARGETS := $(call cuda_code,80 90a $(filter $(PRESENT_GPUS),$(KNOWN_GPUS))) $(call cuda_ptx,80 90)
endif
CUDA_WARNINGS := -Xcompiler=-Wall,-Wextra $(if $(WERROR),-Xcompiler=-Werror -Werror=all-warnings)
CUDA_RUNTIME = $(foreach folder,$(CUDA_LIBDIR),-L$(folder) -Xlinker -rpath=$(folder)) \
               -lcudart_static -lstdc++ -ldl -lrt
CUDA_LIBS = -lcublasLt $(CUDA_RUNTIME)

# Each folder becomes an archive, and each tool names the folders and libraries that it uses.
objects = $(patsubst %,$(BUILD)/%.o,$(basename $(wildcard $(1))))
archives = $(patsubst %,$(BUILD)/%.a,$(1))
CORE := $(call archives,src/tensor src/base)
MODEL := $(call archives,src/plan src/model) $(CORE)
CPU := $(call archives,src/backend src/backend/cpu kernels/network/cpu)
CUDA := $(call archives,src/backend src/backend/cuda kernels/network/cuda)
TRAIN := $(BUILD)/src/cmd/training-options.o $(call archives,src/dist src/train)
HAT_CUDA := $(call objects,src/hat/cuda/*.c kernels/hat/cuda/*.cu)
SHEET := $(BUILD)/src/base/sheet.o # apart from its folder, since the trainers build without libcsv
PREP := $(call archives,$(addprefix src/prep/,audio image table array) src/prep) $(SHEET)
PREP_LIBS := -lsndfile -lfftw3f -lsoxr -lmpg123 -lpng -ljpeg -lwebp -lcsv -lutf8proc

CPU_TOOLS := nn-train-cpu nn-train-dist nn-eval nn-predict nn-decode
GPU_TOOLS := nn-train-gpu nn-eval-gpu nn-predict-gpu
ALL_TOOLS := $(basename $(notdir $(wildcard src/cmd/nn-*.c)))
TOOLS := $(filter-out $(if $(NVCC),,$(GPU_TOOLS)),$(ALL_TOOLS))
SHELL_TOOLS := nn-run-shards

all: $(TOOLS:%=$(BIN)/%) $(SHELL_TOOLS:%=$(BIN)/%)
ifeq ($(NVCC),)
	@echo "No nvcc 12.3 or later that works here: built without the GPU tools."
endif

$(BIN)/nn-info: $(call objects,src/eval/describe.c src/eval/summary.c) $(MODEL)
$(BIN)/nn-init $(BIN)/nn-merge: $(MODEL)
$(BIN)/nn-split: $(CORE)
$(BIN)/nn-dump: $(call archives,src/dump) $(CORE)
$(BIN)/nn-dump: LIBRARIES = -lpng
$(BIN)/nn-prep: $(call objects,src/cmd/prep*.c) $(PREP) $(CORE)
$(BIN)/nn-prep: LIBRARIES = $(PREP_LIBS)
$(BIN)/nn-export: $(call archives,src/export) $(MODEL)
$(BIN)/nn-import: $(call archives,src/import) $(MODEL)
$(BIN)/nn-import: LIBRARIES = -ljansson
$(BIN)/nn-plot: $(call archives,src/plot) $(SHEET) $(CORE)
$(BIN)/nn-plot: LIBRARIES = -lcsv
$(BIN)/nn-eval $(BIN)/nn-eval-gpu: $(call objects,src/cmd/evaluator.c) $(call archives,src/eval) \
                                   $(patsubst %,$(BUILD)/src/plot/%.o,bars gnuplot matrix roc)
$(BIN)/nn-predict $(BIN)/nn-predict-gpu: $(BUILD)/src/cmd/predictor.o $(call archives,src/eval)
$(BIN)/nn-train-cpu $(BIN)/nn-train-gpu: $(BUILD)/src/cmd/trainer.o $(TRAIN)
$(BIN)/nn-train-dist: $(TRAIN)
$(BIN)/nn-decode: $(call archives,src/decode src/eval) $(BUILD)/src/lm/backoff.o
$(CPU_TOOLS:%=$(BIN)/%): $(CPU) $(MODEL)
$(CPU_TOOLS:%=$(BIN)/%): LIBRARIES = $(BLAS_LIBS)
$(BIN)/nn-decode: LIBRARIES += -lutf8proc
$(GPU_TOOLS:%=$(BIN)/%): $(CUDA) $(MODEL)
$(GPU_TOOLS:%=$(BIN)/%): LIBRARIES = $(CUDA_LIBS)
$(BIN)/nn-evolve: $(call objects,src/cmd/evolve-*.c) $(BUILD)/kernels/evolve/source.o \
                  $(call archives,src/evolve/opencl src/evolve src/base)
$(BIN)/nn-evolve: LIBRARIES = -lOpenCL
$(BIN)/nn-lm: $(call archives,src/lm src/evolve) $(CORE)
$(BIN)/nn-hat: $(if $(NVCC),$(HAT_CUDA)) $(call archives,src/hat kernels/hat) $(CORE)
$(BIN)/nn-hat: LIBRARIES = $(if $(NVCC),$(CUDA_RUNTIME))

LINK = $(CC) $(CFLAGS) $(SANITIZER_FLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) \
       $(filter %.a,$^) -Wl,--as-needed $(LIBRARIES) -lz -lm $(LDLIBS)

$(ALL_TOOLS:%=$(BIN)/%): $(BIN)/%: $(BUILD)/src/cmd/%.o $(BUILD)/src/cmd/tool.o
	@mkdir -p $(@D)
	$(LINK)

# One script, with each file that it sources written out in its place.
$(BIN)/nn-run-shards: src/runner/main.sh $(wildcard src/runner/*.sh)
	@mkdir -p $(@D)
	awk '$$1 == "." { while ((getline line <$$2) > 0) print line; $$0 = "" } 1' $< >$@
	chmod +x $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) $(SANITIZER_FLAGS) -MMD -MP -c -o $@ $<
$(BUILD)/kernels/network/cpu/sparse.o $(BUILD)/kernels/network/cpu/indirect.o: ARITHMETIC += -ffp-contract=fast
$(BUILD)/src/backend/cpu/%.o: COMPILE_FLAGS += $(BLAS_CFLAGS)
$(BUILD)/src/backend/cuda/%.o $(BUILD)/src/hat/cuda/%.o: COMPILE_FLAGS += $(CUDA_CFLAGS)

$(BUILD)/%.o: %.cu
	$(if $(NVCC),,$(error $< needs the CUDA Toolkit, and no nvcc was found))
	@mkdir -p $(@D)
	$(NVCC) -std=c++17 $(INCLUDES) $(CUDA_WARNINGS) $(CUDA_TARGETS) $(NVCCFLAGS) -MMD -MP -c -o $@ $<

# The OpenCL program, in this order, as one C string.
$(BUILD)/kernels/evolve/source.o: $(addprefix kernels/,evolve/prelude.cl common/noise.h) \
        $(addprefix kernels/evolve/,breed.h parameter.h team.h cec-bases.h cec.h evolve.cl)
	@mkdir -p $(@D)
	{ echo 'const char opencl_source[] = {'; sed '/^#include/d' $^ | od -A n -v -t u1 | \
	    sed 's/[0-9][0-9]*/&,/g'; echo '0};'; } | $(CC) $(CFLAGS) -x c -c -o $@ -

.SECONDEXPANSION:
$(BUILD)/%.a: $$(filter-out $(SHEET),$$(call objects,$$*/*.c $$*/*.cu $$*/layers/*.c))
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

include share/install.mk
include tests/tests.mk
-include tests/fuzz/fuzz.mk

show-nvcc:
	@echo $(NVCC)

clean:
	rm -rf $(BUILD) $(addprefix $(BIN)/,$(ALL_TOOLS) $(SHELL_TOOLS))

.PHONY: all show-nvcc clean
.SECONDARY:
.DELETE_ON_ERROR:
-include $(shell find $(BUILD)/src $(BUILD)/kernels $(BUILD)/tests -name '*.d' 2>/dev/null)
