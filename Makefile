# SPDX-License-Identifier: GPL-2.0
# A comment that starts with ## after a target is its line in "make help".

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
BUILD := $(CURDIR)/build
MODULE_BUILD := $(BUILD)/module
MODULE_GOAL := modules

# The version of Linux in the guests, and for kernel-deb.
ifdef LINUX
export NUMAHOME_LINUX := $(LINUX)
endif

# The guests' architecture. Many environments set an ARCH for purposes of their own.
ifeq ($(origin ARCH),command line)
export NUMAHOME_ARCH := $(ARCH)
endif

MAKEFLAGS += --no-print-directory
KERNEL_RELEASE = $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h)
MODULE_KERNELS = $(shell sed -n 's/^BUILD_EXCLUSIVE_KERNEL="\(.*\)"/\1/p' debian/*.dkms)
HEADERS_FIT = $(if $(wildcard $(KDIR)/Makefile),$(shell \
	echo $(KERNEL_RELEASE) | grep -E '$(MODULE_KERNELS)'))
# A KDIR that the user has named must do.
HAS_HEADERS = $(if $(filter file,$(origin KDIR)),$(HEADERS_FIT),yes)
MODULE_SOURCES = $(shell cd module && find * -name Kbuild -o -name '*.[ch]' ! -name '*.mod.c')

.PHONY: all module tools tools-check install demo test soak soak-short bench bench-sampling lint
.PHONY: check-builds clean help

all: tools $(if $(HAS_HEADERS),module) ## Build the tool, and the module if KDIR has headers
ifeq ($(HAS_HEADERS),)
	@echo "Built the tool alone, as $(KDIR) has no headers that the module builds against;" \
		"it needs no module." >&2
endif

# Before 6.13, Linux builds a module beside its source, so each kernel gets a tree of links.
# File times mean nothing across kernels: a change of KDIR starts that tree afresh.
module:
	@test -f $(KDIR)/Makefile || \
		{ echo "No kernel headers in $(KDIR): install them, or set KDIR" >&2; exit 1; }
	@grep -qsxF $(realpath $(KDIR)) $(MODULE_BUILD)/.kdir || rm -rf $(MODULE_BUILD)
	@mkdir -p $(MODULE_BUILD) && echo $(realpath $(KDIR)) >$(MODULE_BUILD)/.kdir
	@find $(MODULE_BUILD) -type l -delete
	@for file in $(MODULE_SOURCES); do \
		mkdir -p $(MODULE_BUILD)/$$(dirname $$file) && \
		ln -s $(CURDIR)/module/$$file $(MODULE_BUILD)/$$file || exit; \
	done
	$(MAKE) -C $(KDIR) M=$(MODULE_BUILD) $(MODULE_GOAL)

# A newer compiler's warning must not stop a user's build. The tests build with -Werror.
tools:
	@mkdir -p $(BUILD)/tools
	$(MAKE) -C tools O=$(BUILD)/tools WERROR=$(WERROR)

tools-check:
	@mkdir -p $(BUILD)/tools
	$(MAKE) -C tools O=$(BUILD)/tools check

$(BUILD)/tsc-khz: qemu/harness/tsc-khz.c
	@mkdir -p $(BUILD)
	$(CC) -O2 -Wall -Wextra -Werror -o $@ $<

install: all ## Install the module, the tool and the header; honours DESTDIR and PREFIX
	$(MAKE) -C tools O=$(BUILD)/tools DESTDIR=$(abspath $(DESTDIR)) PREFIX=$(PREFIX) install
ifneq ($(HAS_HEADERS),)
	install -D -m 644 -t $(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/updates $(MODULE_BUILD)/numahome.ko
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))
endif

demo: ## Watch a badly placed job become local in a 4-node guest; takes ARCH=arm64
	@qemu/setup run
	@qemu/run --timeout 600 -- qemu/guest/demo

test: ## Run the tests in QEMU guests; ONLY='NAME...' picks lines of qemu/suites/test
	@qemu/setup run test
	@qemu/suite test $(foreach pattern,$(ONLY),'$(pattern)')

soak: ## Run the long tests of qemu/suites/soak, for many hours; takes ONLY too
soak-short: ## Run some of each kind of them, within two hours
soak soak-short:
	@qemu/setup run test soak
	@qemu/suite $@ $(foreach pattern,$(ONLY),'$(pattern)')

bench: ## Compare numahome with its peers; takes ONLY='CASE...', ARGS='OPTION...', ARCH and NATIVE=1
	@status=0; for part in $(BENCH_PARTS); do $(MAKE) $$part || status=1; done; exit $$status

# The case tune-threads always runs on the host, and many-cores in guests. They take no options.
BENCH_CASES = $(filter-out tune-threads many-cores,$(ONLY))
BENCH_PARTS = $(if $(if $(ONLY),$(BENCH_CASES),all),bench-cases) \
	      $(if $(if $(ONLY)$(ARGS)$(NUMAHOME_ARCH),$(filter tune-threads,$(ONLY)),all),bench-tune-threads) \
	      $(if $(if $(ONLY)$(ARGS)$(NATIVE)$(NUMAHOME_ARCH),$(filter many-cores,$(ONLY)),all), \
		   bench-many-cores)

.PHONY: bench-cases bench-many-cores bench-tune-threads
bench-many-cores:
	@qemu/setup run bench
	@qemu/bench/many-cores

bench-tune-threads:
	@$(if $(NATIVE),,qemu/setup run bench)
	@tools/tune/bench/run

bench-cases:
ifeq ($(NATIVE),1)
	@$(MAKE) -s -C qemu/bench O=$(BUILD)/bench
	@$(if $(filter 0,$(shell id -u)),,sudo) qemu/bench/run --native $(ARGS) $(BENCH_CASES)
else
	@qemu/setup run bench
	@qemu/bench/run $(ARGS) $(BENCH_CASES)
endif

bench-sampling: ## Measure what the sampling engine costs on this host, and how much it decodes
	@qemu/setup run bench
	@$(MAKE) -s -C tools O=$(BUILD)/tools cost

lint: ## Run every static checker; ONLY='NAME...' picks some
	@qemu/setup run lint
	@qemu/lint $(ONLY)

check-builds: ## Compile the patches and the module under Debian's config, and patch by patch
	@qemu/setup run
	@qemu/check-builds

SITE_CONFIG = $(or $(CONFIG),/boot/config-$(shell uname -r))

.PHONY: deb rpm kernel-deb kernel-rpm
deb: ## Build Debian packages of the tool, the module (DKMS) and the Slurm plugin in build/deb
	@qemu/setup deb
	@debian/build-packages

rpm: ## Build RPM packages of the same in build/rpm; ARGS='OPTION...' goes to rpmbuild
	@rpm/build-packages $(ARGS)

kernel-deb: ## Package a patched kernel from CONFIG=FILE and SOURCE=TARBALL in build/kernel-deb
	@qemu/setup kernel-deb
	@patches/package-kernel deb '$(SITE_CONFIG)' '$(SOURCE)'

kernel-rpm: ## The same as RPM packages, in build/kernel-rpm
	@patches/package-kernel rpm '$(SITE_CONFIG)' '$(SOURCE)'

clean: ## Remove build/; the kernels in the cache stay
	rm -rf $(BUILD)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo "LINUX=VERSION picks the kernel of demo, test, soak, bench, check-builds and kernel-*:" \
		$(notdir $(wildcard patches/[0-9]*))
