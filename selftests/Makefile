# SPDX-License-Identifier: GPL-2.0
# make KSRC=<kernel source> O=<directory> [install INSTALL_PATH=<directory>]
#
# Every *.c and *.sh in this directory is a test of the collection "numahome".

O ?= $(CURDIR)/../build/selftests
INSTALL_PATH ?= $(O)/kselftest_install
KSELFTEST := $(KSRC)/tools/testing/selftests
COLLECTION := $(INSTALL_PATH)/numahome

ifeq ($(wildcard $(KSELFTEST)/kselftest_harness.h),)
$(error Set KSRC to a Linux source tree: the tests use its kselftest harness)
endif

CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -Wall -Wextra -Werror -pthread
override CPPFLAGS += -D_GNU_SOURCE -I../module/uapi -isystem $(KSELFTEST) -MMD -MP
override LDLIBS += -lnuma -luring

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
HAS_FORTRAN := $(filter $(MACHINE)-%,$(shell gfortran -dumpmachine 2>/dev/null))

PROGRAMS := $(basename $(wildcard *.c))
SCRIPTS := $(wildcard *.sh)
TESTS := $(sort $(PROGRAMS) $(SCRIPTS))
LIBRARY := $(patsubst %.c,$(O)/%.o,$(wildcard lib/*.c))
RUNNER := run_kselftest.sh $(addprefix kselftest/,runner.sh prefix.pl ktap_helpers.sh)

# What the tests read or run, installed beside them.
FILES := config settings $(SCRIPTS) $(wildcard lib/*.sh workloads/*)
FILES += ../module/uapi/linux/numahome.h ../Documentation/ABI/testing/sysfs-kernel-numahome
EXAMPLES := two_phases_c $(if $(HAS_FORTRAN),two_phases_fortran)
BUILT := $(addprefix $(O)/,$(PROGRAMS) $(EXAMPLES))

.PHONY: all install
.SECONDARY:

all: $(BUILT)

$(O)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(O)/libtest.a: $(LIBRARY)
	$(RM) $@ && $(AR) rcs $@ $^

$(addprefix $(O)/,$(PROGRAMS)): %: %.o $(O)/libtest.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%_c: ../Documentation/examples/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -fopenmp -o $@ $<

$(O)/%_fortran: ../Documentation/examples/%.f90
	@mkdir -p $(@D)
	gfortran -O2 -std=f2018 -Wall -Wextra -Werror -fopenmp -J$(@D) -o $@ $<

# The list is rewritten each time, since a removed test leaves no newer file behind.
install: $(COLLECTION)/.installed $(addprefix $(INSTALL_PATH)/,$(RUNNER))
	@printf 'numahome:%s\n' $(TESTS) >$(INSTALL_PATH)/kselftest-list.txt
	@printf 'safety:%s\n' $(notdir $(SAFETY_PROGRAMS)) >>$(INSTALL_PATH)/kselftest-list.txt

$(COLLECTION)/.installed: $(BUILT) $(FILES)
	@mkdir -p $(@D)
	cp --remove-destination $? $(@D) && touch $@

$(addprefix $(INSTALL_PATH)/,$(RUNNER)): $(INSTALL_PATH)/%: $(KSELFTEST)/%
	install -D $< $@

-include $(wildcard $(O)/*.d $(O)/lib/*.d)
include safety/Makefile.inc
