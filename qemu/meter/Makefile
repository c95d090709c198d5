# SPDX-License-Identifier: GPL-2.0
# The meter. `make O=DIR KSRC=TREE` gives DIR/meter-RELEASE.so for QEMU, and the guest's programs in DIR/bin.

ifndef O
$(error Name the output directory: make O=DIR)
endif
ifndef KSRC
$(error Set KSRC to a Linux source tree: the calibration uses its kselftest.h)
endif

# The plugin runs in QEMU, whatever CC builds for.
HOSTCC ?= cc
CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror

all: $(O)/meter-7.so $(O)/meter-10.so
all: $(addprefix $(O)/bin/,meter meter-record meter-calibrate known-accesses)

$(O)/meter-%.so: plugin.c $(foreach part,isa oracle recorder,$(part).c $(part).h) protocol.h qemu-plugin.h Makefile
	@mkdir -p $(@D)
	$(HOSTCC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -DQEMU_RELEASE=$* -shared -fPIC -pthread -o $@ $(filter %.c,$^)

$(O)/bin/meter-calibrate $(O)/bin/known-accesses: LIBS := -lnuma
$(O)/bin/meter-calibrate: oracle-calibrate.c oracle-calibrate.h
$(O)/bin/meter-calibrate: FLAGS += -isystem $(KSRC)/tools/testing/selftests

$(O)/bin/%: %.c client.c client.h known-code.h protocol.h Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(LIBS)

.PHONY: all
.DELETE_ON_ERROR:
