# SPDX-License-Identifier: GPL-2.0
# The library that --tune-threads preloads. The tool looks in lib/ beside itself, and then in
# ../lib/numahome/.

TUNE_LIBRARY := lib/libnumahome-tune.so
TUNE_SEARCH := $(wildcard tune/search/*.c)
TUNE_OBJECTS := $(patsubst %.c,$(O)/obj/%.o,$(TUNE_SEARCH) $(wildcard tune/preload/*.c)) \
		$(O)/obj/$(ARCH_DIRECTORY)/call-words.o

all: $(O)/$(TUNE_LIBRARY)
install: install-tune
check: $(O)/check/$(TUNE_LIBRARY)

# No header declares what it exports. It is never loaded late, so it can have the fast kind of TLS.
$(O)/obj/tune/preload/%.o: FLAGS += -Wno-missing-prototypes -ftls-model=initial-exec

$(O)/obj/%.o: %.S Makefile
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(O)/$(TUNE_LIBRARY) $(O)/check/$(TUNE_LIBRARY): $(TUNE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,now -o $@ $^ -lm

install-tune: $(O)/$(TUNE_LIBRARY)
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/lib/numahome $<

.PHONY: install-tune

include tests/tune/Makefile.inc
