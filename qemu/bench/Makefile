# SPDX-License-Identifier: GPL-2.0
# The benchmark's programs. `make O=DIR` puts them in DIR/bin.

ifndef O
$(error Name the output directory: make O=DIR)
endif

CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror
HEADERS := $(wildcard *.h)

all: $(O)/bin/pattern

$(O)/bin/pattern: job.c census.c history.c counters.c
$(O)/bin/pattern: LIBS := -pthread -lnuma

$(O)/bin/%: %.c util.c $(HEADERS) Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(LIBS) -lm

.PHONY: all
.DELETE_ON_ERROR:
