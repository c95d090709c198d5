# SPDX-License-Identifier: GPL-2.0
# OpenMP programs for test_tune.py, each built by GCC and by Clang.

GCC := gcc
CLANG := clang
TUNED := $(O)/check/tuned
TUNED_FLAGS := -O2 -D_GNU_SOURCE -Wall -Wextra $(WERROR) -I.
TUNED_LIBS := -L$(TUNED) -lclock -lm -Wl,-rpath,'$$ORIGIN'
TUNED_NEEDS := tests/tune/clock.h $(TUNED)/libclock.so

check: $(addprefix $(TUNED)/,$(foreach name,regions constructs shapes,$(name)-gcc $(name)-clang) \
			     plugin-gcc.so plugin-clang.so loader solver)
arm64-tests: $(addprefix $(TUNED)/,$(foreach name,regions constructs,$(name)-gcc $(name)-clang) \
				   plugin-gcc.so plugin-clang.so)
$(O)/check/unit: $(patsubst %.c,$(O)/check/%.o,$(TUNE_SEARCH) tests/tune/machines.c)

$(TUNED)/libclock.so: tests/tune/clock.c tests/tune/clock.h
	@mkdir -p $(@D)
	$(GCC) $(TUNED_FLAGS) -fPIC -shared -o $@ $<

$(TUNED)/%-gcc: tests/tune/%.c $(TUNED_NEEDS)
	$(GCC) $(TUNED_FLAGS) -fopenmp -o $@ $< $(TUNED_LIBS)

$(TUNED)/%-clang: tests/tune/%.c $(TUNED_NEEDS)
	$(CLANG) $(TUNED_FLAGS) -fopenmp -o $@ $< $(TUNED_LIBS)

$(TUNED)/%-gcc: tests/tune/%.cpp $(TUNED_NEEDS)
	g++ $(TUNED_FLAGS) -fopenmp -o $@ $< $(TUNED_LIBS)

$(TUNED)/%-clang: tests/tune/%.cpp $(TUNED_NEEDS)
	clang++ $(TUNED_FLAGS) -gline-tables-only -fopenmp -o $@ $< $(TUNED_LIBS)

$(TUNED)/plugin-%.so: tests/tune/plugin.c $(TUNED_NEEDS)
	$(if $(filter gcc,$*),$(GCC),$(CLANG)) $(TUNED_FLAGS) -fopenmp -fPIC -shared -o $@ $< $(TUNED_LIBS)

$(TUNED)/loader: tests/tune/loader.c $(TUNED_NEEDS)
	$(GCC) $(TUNED_FLAGS) -o $@ $< -Wl,--no-as-needed $(TUNED_LIBS)

$(TUNED)/solver: tests/tune/solver.f90 $(TUNED_NEEDS)
	gfortran -O2 -Wall $(WERROR) -fopenmp -ffpe-trap=invalid,zero,overflow,underflow -J$(@D) \
		-o $@ $< $(TUNED_LIBS)
