# libFuzzer on each parser, under ASan and UBSan. Needs clang. Included by the Makefile.
#
#   make fuzz [FUZZ_SECONDS=N]    every target in turn         make fuzz-table    one of them
#   make check-fuzz               a short run from a fixed seed
#
# The inputs that each has found so far, and any that crashed it, are kept under $(FUZZ_BUILD).

FUZZ_SECONDS ?= 120
FUZZ_LENGTH ?= -max_total_time=$(FUZZ_SECONDS)
FUZZ_CC ?= clang
FUZZ_BUILD ?= $(BUILD)/fuzz
FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/fuzz-*.c)))

fuzz: $(FUZZ_TARGETS)

check-fuzz:
	$(MAKE) fuzz FUZZ_LENGTH='-seed=1 -runs=10000'

fuzzers:
	$(MAKE) CC=$(FUZZ_CC) SANITIZE=fuzzer-no-link,address,undefined CFLAGS='-O1 -g' \
	    BUILD=$(FUZZ_BUILD) $(FUZZ_TARGETS:%=$(FUZZ_BUILD)/tests/fuzz/%)

$(FUZZ_TARGETS): fuzz-%: $(FUZZ_BUILD)/inputs fuzzers
	$(FUZZ_BUILD)/tests/fuzz/$@ $(FUZZ_LENGTH) -max_len=4096 -timeout=25 \
	    -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/$*- $</$*

$(FUZZ_BUILD)/inputs: tests/fuzz/seeds | $(addprefix $(BIN)/nn-,prep dump info lm init export)
	sh $< $(BIN) $@ && touch $@

$(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%): %: %.o $(BUILD)/tests/fuzz/harness.o \
                                            $(PREP) $(call archives,src/dump src/lm src/import) $(MODEL)
	$(LINK)
$(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%): LIBRARIES = -fsanitize=fuzzer $(PREP_LIBS) -ljansson

.PHONY: fuzz check-fuzz fuzzers $(FUZZ_TARGETS)
