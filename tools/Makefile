# SPDX-License-Identifier: GPL-2.0
# The numahome tool. `make O=DIR` builds DIR/numahome.

O ?= $(abspath ../build/tools)
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
WERROR ?= -Werror

# Not by ARCH, which many environments set for purposes of their own.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ifeq ($(MACHINE),x86_64)
ARCH_DIRECTORY := arch/x86
ARCH_LIBS := -lZydis
else ifeq ($(MACHINE),aarch64)
ARCH_DIRECTORY := arch/arm64
else
$(error numahome needs a compiler for x86-64 or arm64, and $(CC) is $(if $(MACHINE),for $(MACHINE),missing))
endif

FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR) \
	 -fPIC -fvisibility=hidden -I. -I../module/uapi -MMD -MP -DBINDIR='"$(PREFIX)/bin"' \
	 -iquote ../module -I../sim/include -I$(ARCH_DIRECTORY)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
MOCK := -Wl,--wrap=ioctl,--wrap=prctl
LIBS := -lnuma -ljson-c -lelf -ldw $(ARCH_LIBS) -lm

SOURCES := $(wildcard *.c cmd/*.c sys/*.c analysis/*.c print/*.c sampling/*.c tune/*.c) \
	   $(wildcard threads/*.c $(ARCH_DIRECTORY)/*.c) \
	   $(patsubst ../module/%,%,$(wildcard ../module/policy/*.c))
vpath policy/%.c ../module
# What the Slurm plugin shares. These never exit, and need libc alone: slurmstepd may load its own
# json-c, or another library with the same symbols.
LIBRARY := sys/agent.c sys/agent-start.c sys/engine.c sys/usher.c print/thread-moves.c \
	   sys/device.c sys/file.c sys/module.c sys/optin.c sys/program.c sys/topology.c \
	   analysis/estimate.c analysis/verdict.c print/causes.c print/counters.c \
	   print/summary.c print/units.c
UNIT_TESTS := $(wildcard tests/unit/*.c)
HOST_TESTS := $(patsubst tests/host/%.py,host.%,$(wildcard tests/host/test_*.py))

all: $(O)/numahome

$(O)/numahome: $(SOURCES:%.c=$(O)/obj/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(O)/libnumahome.a: $(LIBRARY:%.c=$(O)/obj/%.o)
	$(RM) $@
	$(AR) rcs $@ $^

$(O)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# As in the kernel, signs may be compared and initialisers left short.
$(O)/obj/policy/%.o $(O)/check/policy/%.o: FLAGS += -Wno-sign-compare -Wno-shadow \
	-Wno-missing-field-initializers -Wno-unused-parameter

install: all
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(O)/numahome
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man1 numahome.1
	install -D -m 644 completion.bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/numahome
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/linux ../module/uapi/linux/numahome.h

# The tests run a sanitised tool whose kernel is tests/mock.c.
$(O)/check/numahome: $(patsubst %.c,$(O)/check/%.o,$(SOURCES) tests/mock.c)
	$(CC) $(SANITIZE) $(MOCK) -o $@ $^ $(LIBS)

$(O)/check/unit: $(patsubst %.c,$(O)/check/%.o,$(filter-out main.c,$(SOURCES)) $(UNIT_TESTS))
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS) -lcmocka -lm

# Not sanitised: the sanitisers cannot follow a clone that shares memory.
$(O)/check/stepd: $(patsubst %.c,$(O)/obj/%.o,$(wildcard slurm/*.c) tests/stepd.c tests/mock.c) \
		  $(O)/libnumahome.a
	@mkdir -p $(@D)
	$(CC) $(MOCK) -o $@ $^

# Not sanitised, as it measures its own memory. It stands in for sampling/memory.c.
$(O)/check/simulated: $(patsubst %.c,$(O)/obj/%.o,tests/simulated.c $(filter policy/%,$(SOURCES)) \
		      $(addprefix sampling/,figures.c placer.c spans.c study.c touches.c tracts.c) \
		      fail.c print/text.c sys/file.c)
	@mkdir -p $(@D)
	$(CC) -o $@ $^ -lm -lcmocka

# The A64 decoder, for any host.
A64_SOURCES := tests/a64.c sampling/draft.c sampling/recipe.c \
	       $(addprefix arch/arm64/,arithmetic.c decode.c sve.c transfer.c)
$(O)/check/a64: $(A64_SOURCES) $(wildcard arch/arm64/*.h sampling/*.h) util.h Makefile
	@mkdir -p $(@D)
	$(CC) -Iarch/arm64 $(filter-out -MMD -MP,$(FLAGS)) $(SANITIZE) -o $@ $(A64_SOURCES)

$(O)/check/troubled-job: $(O)/obj/tests/guest/troubled-job.o
	@mkdir -p $(@D)
	$(CC) -o $@ $^ -lnuma -pthread

troubled-job: $(O)/check/troubled-job

# Signed return addresses are the default of newer distributions.
$(O)/check/vector-job: tests/guest/vector-job.c Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -O2 -g -mbranch-protection=standard -fopenmp -o $@ $< -lnuma

arm64-tests: $(O)/check/vector-job

$(O)/cost/%: $(patsubst %.c,$(O)/obj/%.o,$(filter-out main.c,$(SOURCES))) $(O)/obj/tests/cost/%.o
	@mkdir -p $(@D)
	$(CC) -o $@ $^ $(LIBS)

$(O)/check/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(SANITIZE) -c -o $@ $<

check: $(O)/check/numahome $(O)/check/unit $(O)/check/stepd $(O)/check/simulated \
       $(O)/check/a64
	@PATH=$(O)/check:$$PATH tests/run $(HOST_TESTS)

cost: $(O)/numahome $(O)/check/simulated $(O)/cost/stolen $(O)/cost/yield
	@PATH=$(O):$(O)/cost:$(O)/check:$$PATH tests/cost/run

include tune/Makefile.inc

-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d $(O)/*/*/*/*.d)

.PHONY: all install check cost troubled-job arm64-tests
.SECONDARY:
.DELETE_ON_ERROR:
