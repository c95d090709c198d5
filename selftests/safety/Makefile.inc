# SPDX-License-Identifier: GPL-2.0
# The collection "safety": each *.c here is a test. These take CPUs and memory
# offline, fill nodes and inject faults, so they are for a disposable machine.

ONLY_ON_x86_64 := safety/x86 safety/pcid
ONLY_ON_aarch64 := safety/arm64
SAFETY_PROGRAMS := $(filter-out $(ONLY_ON_x86_64) $(ONLY_ON_aarch64),$(basename $(wildcard safety/*.c)))
SAFETY_PROGRAMS += $(ONLY_ON_$(MACHINE))
SAFETY_BUILT := $(addprefix $(O)/,$(SAFETY_PROGRAMS))

all: $(SAFETY_BUILT)

$(O)/safety/libsafety.a: $(patsubst %.c,$(O)/%.o,$(wildcard safety/lib/*.c))
	$(RM) $@ && $(AR) rcs $@ $^

$(SAFETY_BUILT): %: %.o $(O)/safety/libsafety.a $(O)/libtest.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

install: $(INSTALL_PATH)/safety/.installed

$(INSTALL_PATH)/safety/.installed: $(SAFETY_BUILT) settings
	@mkdir -p $(@D)
	cp --remove-destination $? $(@D) && touch $@

-include $(wildcard $(O)/safety/*.d $(O)/safety/lib/*.d)
