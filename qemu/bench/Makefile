# SPDX-License-Identifier: GPL-2.0
# The benchmark's programs. `make O=DIR` puts them in DIR/bin.

ifndef O
$(error Name the output directory: make O=DIR)
endif

CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -MMD -MP
FLAGS += -I../../module/uapi -I../../selftests $(shell pkg-config --cflags json-c)
LIBS := -lnuma -lm $(shell pkg-config --libs json-c)

# Memory, pinning and teams come from the selftests' library.
vpath lib/%.c ../../selftests
vpath meter/%.c ..
vpath %.c real
vpath %.java real
COMMON := bench counters output meter/client $(addprefix lib/,memory perf process team topology util)

OPENMP := neon triad solver matvec montecarlo
SCENARIOS := cost reach footprint sharers
COMPILED := $(addprefix $(O)/bin/,pattern measure cores heat-tasks $(OPENMP) $(SCENARIOS))
SCRIPTS := $(addprefix $(O)/bin/,perf-numa numpy-matvec java-garbage)
# Not part of all, so that only the cases that run them need their packages.
OPTIONAL := pagerank heat-window

all: $(COMPILED) $(SCRIPTS) $(O)/bin/real-program

$(OPTIONAL): %: $(O)/bin/%

$(O)/bin/pattern: $(O)/job.o $(O)/census.o $(O)/history.o
$(SCENARIOS:%=$(O)/bin/%): $(O)/scenario.o $(O)/busy.o
$(OPENMP:%=$(O)/bin/%): $(O)/program.o
$(OPENMP:%=$(O)/bin/%) $(OPENMP:%=$(O)/%.o): private FLAGS += -fopenmp
$(O)/bin/heat-tasks $(O)/heat-tasks.o: private FLAGS += -fopenmp
$(O)/bin/pagerank: private LIBS += -lgraphblas
$(O)/bin/heat-window $(O)/heat-window.o: private CC := mpicc

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -c -o $@ $<

$(O)/libbench.a: $(COMMON:%=$(O)/%.o)
	$(RM) $@ && $(AR) rcs $@ $^

$(COMPILED) $(OPTIONAL:%=$(O)/bin/%): $(O)/bin/%: $(O)/%.o $(O)/libbench.a
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(O)/libbench.a $(LIBS)

$(SCRIPTS): $(O)/bin/%: %
	install -D $< $@

# A link, since it finds its modules beside itself.
$(O)/bin/real-program:
	@mkdir -p $(@D)
	ln -sf $(CURDIR)/real-program $@

# Not part of all, so that only the cases that run them need a JDK.
$(O)/bin/%.class: %.java
	javac -Xlint:all -Werror -d $(@D) $<

java: $(O)/bin/Garbage.class $(O)/bin/Store.class

-include $(wildcard $(O)/*.d $(O)/*/*.d)

.PHONY: all java $(OPTIONAL)
.DELETE_ON_ERROR:
