# From a CSV file to a classifier or a regression, tested on rows that it has not seen.
#
#   make CSV=birds.csv LABEL=species                   a classifier
#   make CSV=houses.csv TARGET=price ID=lot            a regression
#   make CSV=houses.csv TARGET=price ID=lot NEW=unsold.csv scores
#
# The first two print what nn-eval says of every fifth row, which nothing reads until then. The
# third prints a prediction for each row of NEW. CSV must have its header on the first line, and a
# row on each line after it. IGNORE and TEXT name columns for the options of nn-prep table. All that
# is made goes in work/, and is made again when the table or a variable changes.
#
# nn-init chooses the network and its training. To overrule it, set EPOCHS or BATCH, or the hidden
# LAYERS, such as 'dense:32 relu'.

WORK ?= work

PATH := $(PATH):$(abspath $(dir $(lastword $(MAKEFILE_LIST)))../../../bin)

# Names reach the shell as variables, exactly as they were typed, and never as code.
NAMES := CSV NEW LABEL TARGET ID IGNORE TEXT
$(foreach name,$(NAMES),$(eval override export $(name) := $$(value $(name))))

PREP_OPTIONS = --typed $(MISSING:%=--missing=%) $${LABEL:+"--label=$$LABEL"} \
               $${TARGET:+"--target=$$TARGET"} $${ID:+"--id=$$ID"} \
               $${IGNORE:+"--ignore=$$IGNORE"} $${TEXT:+"--text=$$TEXT"}
NETWORK = $(if $(LAYERS),$(LAYERS) dense $(if $(LABEL),softmax),auto)
TRAINING = $(if $(LAYERS),--epochs 40 --batch 16) $(EPOCHS:%=--epochs %) $(BATCH:%=--batch %)

all: $(WORK)/model.nnt $(WORK)/test.nnt
	nn-eval $^

scores: $(WORK)/model.nnt
	@test -n "$$NEW" || { echo 'Name the rows to score: NEW=FILE' >&2; exit 2; }
	nn-prep table --like $< -o $(WORK)/new.nnt -- "$$NEW"
	nn-predict --labels $< $(WORK)/new.nnt

$(WORK)/inputs: FORCE
	@test -n "$$CSV" && test -n "$$LABEL$$TARGET" || \
	    { echo 'Give CSV=FILE, and LABEL=COLUMN or TARGET=COLUMN' >&2; exit 2; }
	@mkdir -p $(WORK)
	@{ printf '%s\n' $(PREP_OPTIONS) $(NETWORK) $(TRAINING) && cksum <"$$CSV"; } >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(WORK)/train.csv: $(WORK)/inputs
	awk 'NR == 1 || NR % 5 != 1' <"$$CSV" >$@

$(WORK)/test.csv: $(WORK)/inputs
	awk 'NR % 5 == 1' <"$$CSV" >$@

$(WORK)/train.nnt: $(WORK)/train.csv
	nn-prep table $(PREP_OPTIONS) -o $@ $<

$(WORK)/model.nnt: $(WORK)/train.nnt
	nn-init --data $< $(NETWORK) | nn-train-cpu $(TRAINING) -o $@ - $<

$(WORK)/test.nnt: $(WORK)/test.csv $(WORK)/model.nnt
	nn-prep table --like $(WORK)/model.nnt -o $@ $<

clean:
	rm -rf $(WORK)

.PHONY: all scores clean FORCE
.DELETE_ON_ERROR:
