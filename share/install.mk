# Installation and release. Included by the Makefile.
#
#   make install      under $(prefix) or $(PREFIX), inside any $(DESTDIR)     make uninstall
#   make dist         a tarball of the last commit, in $(BUILD)
#   make distcheck    builds, tests, installs and uninstalls that tarball

ifeq ($(origin PREFIX),command line)
prefix = $(PREFIX)
endif
prefix ?= $(or $(PREFIX),/usr/local)
exec_prefix ?= $(prefix)
bindir ?= $(exec_prefix)/bin
datarootdir ?= $(prefix)/share
datadir ?= $(datarootdir)
mandir ?= $(datarootdir)/man
completiondir ?= $(datadir)/bash-completion/completions
INSTALL ?= install

# As one word of the shell, whatever the folder's name holds.
quoted = '$(subst ','\'',$(1))'
staged = $(call quoted,$(DESTDIR)$(1))

# The crontab's line names the script where it is installed. To cron, a bare % is a newline.
RETRAIN = $(datadir)/nnpipe/recipes/retrain
CRON_COMMAND = $(subst %,\%,$(call quoted,$(RETRAIN)/retrain))

MAN_SECTIONS := 1 5 7
RECIPE_FILES := $(filter-out %/work,$(wildcard share/recipes/*.mk share/recipes/*/*))
RECIPES := $(patsubst share/%/,%,$(filter %/,$(wildcard share/recipes/*/)))

all: $(BUILD)/completion.bash
$(BUILD)/completion.bash: share/completion.bash Makefile src/cmd
	@mkdir -p $(@D)
	sed 's/@TOOLS@/$(ALL_TOOLS) $(SHELL_TOOLS)/' $< >$@

install: all
	$(INSTALL) -d $(call staged,$(bindir)) $(call staged,$(completiondir))
	$(INSTALL) -m 755 $(addprefix $(BIN)/,$(TOOLS) $(SHELL_TOOLS)) $(call staged,$(bindir))
	for section in $(MAN_SECTIONS); do \
	    $(INSTALL) -d $(call staged,$(mandir))/man$$section && \
	    $(INSTALL) -m 644 man/*.$$section $(call staged,$(mandir))/man$$section || exit; \
	done
	$(INSTALL) -d $(foreach recipe,$(RECIPES),$(call staged,$(datadir)/nnpipe/$(recipe)))
	for file in $(RECIPE_FILES:share/%=%); do \
	    if [ -x share/$$file ]; then mode=755; else mode=644; fi; \
	    $(INSTALL) -m $$mode share/$$file $(call staged,$(datadir))/nnpipe/$$file || exit; \
	done
	command=$(call quoted,$(CRON_COMMAND)) awk '/^[0-9]/ { $$6 = ENVIRON["command"] } 1' \
	    share/recipes/retrain/crontab >$(call staged,$(RETRAIN)/crontab)
	for tool in $(TOOLS) $(SHELL_TOOLS); do \
	    $(INSTALL) -m 644 $(BUILD)/completion.bash $(call staged,$(completiondir))/$$tool || exit; \
	done

# It takes away the GPU tools too, though there may be no nvcc by now, and leaves what users made.
uninstall:
	for tool in $(ALL_TOOLS) $(SHELL_TOOLS); do \
	    rm -f $(call staged,$(bindir))/$$tool $(call staged,$(completiondir))/$$tool || exit; \
	done
	for page in $(notdir $(wildcard $(MAN_SECTIONS:%=man/*.%))); do \
	    rm -f $(call staged,$(mandir))/man$${page##*.}/$$page || exit; \
	done
	for file in $(RECIPE_FILES:share/%=%); do \
	    rm -f $(call staged,$(datadir))/nnpipe/$$file || exit; \
	done
	for folder in $(RECIPES) recipes ''; do \
	    rmdir $(call staged,$(datadir))/nnpipe/$$folder 2>/dev/null || :; \
	done

RELEASE := nnpipe-$(VERSION)

# It carries a configure script, so that those who build it need no autoconf.
dist:
	@git ls-files --error-unmatch Makefile >/dev/null 2>&1 || \
	    { echo 'make dist needs a git checkout' >&2; exit 1; }
	@git diff --quiet HEAD || echo 'Changes that are not committed are left out.' >&2
	rm -rf $(BUILD)/dist && mkdir -p $(BUILD)/dist
	git archive HEAD configure.ac Makefile | tar -xf - -C $(BUILD)/dist
	cd $(BUILD)/dist && autoconf
	git archive --prefix=$(RELEASE)/ --add-file=$(BUILD)/dist/configure \
	    -o $(BUILD)/$(RELEASE).tar.gz HEAD
	rm -rf $(BUILD)/dist

DISTCHECK := $(abspath $(BUILD))/distcheck
IN_RELEASE = -C $(DISTCHECK)/$(RELEASE) BUILD=build BIN=bin DESTDIR=$(DISTCHECK)/staged

distcheck: dist
	rm -rf $(DISTCHECK) && mkdir -p $(DISTCHECK)
	tar -xzf $(BUILD)/$(RELEASE).tar.gz -C $(DISTCHECK)
	cd $(DISTCHECK)/$(RELEASE) && ./configure --quiet
	$(MAKE) $(IN_RELEASE) check
	$(MAKE) $(IN_RELEASE) install
	test -n "$$(find $(DISTCHECK)/staged -name nn-eval.1)"
	$(MAKE) $(IN_RELEASE) uninstall
	! find $(DISTCHECK)/staged ! -type d | grep .
	rm -rf $(DISTCHECK)
	@echo "$(BUILD)/$(RELEASE).tar.gz is ready."

.PHONY: install uninstall dist distcheck
