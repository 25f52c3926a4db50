# make build       the module for Lua 5.4 and LuaJIT, under $(BUILD)
# make demo        draws a Mandelbrot picture
# make test        the specs, each repeated only on the hosts, back ends and schedules that matter to it
# make test-full   those, the slow ones in spec/full and the installed rock's; RANDOM_PROGRAMS=2000 sets how many
# make bench       the benchmark; ROWS="ordinary saxpy" picks groups and rows, and PEERS="c ispc" picks peers
# make bench-peers the same, after it installs ISPC, Halide, Numba, Taichi and the other large peers
# make check-gpu   the specs and the benchmark on a real GPU, with a report; STAGES=smoke picks stages; it installs nothing
# make rock        a release in $(BUILD): archive, rockspec and source rock; ROCK_VERSION and ROCK_URL name it
# make lint        formatting, static analysis, types and layering
# make format      formats the C, Lua and Python sources
#
# make build-windows                     cross-builds the module with MinGW-w64
# make demo-windows, make test-windows   do that, and run the demo or the specs under Wine
# make test-arm                          the kernel specs for aarch64, under qemu
# make demo-love, make test-love         the flock of examples/love in a window; its specs under Xvfb
# make build-macos                       cross-builds and links the module for macOS, and runs nothing
#
# make build-emulator builds the CUDA driver for tests, which tools/with-emulator runs commands on.
# make build-cub builds the benchmark's peer CUB with nvcc, for this machine's GPU or for CUB_ARCH.
#
# All but build, build-emulator, build-cub and check-gpu first install the packages that they lack. HOSTS names the Luas that a
# target is for: any of lua5.4, lua5.5 and luajit.

BUILD ?= build
HOSTS ?= lua5.4 luajit
CFLAGS ?= -O2 -g
NVCC ?= nvcc
CUB_ARCH ?= native
export BUILD HOSTS

# tools/setup describes its own Lua 5.5 here, if the system has none.
export PKG_CONFIG_PATH := $(if $(PKG_CONFIG_PATH),$(PKG_CONFIG_PATH):)$(CURDIR)/build/lua5.5-host/pkgconfig

JOBS := $(shell getconf _NPROCESSORS_ONLN)
MAKE_QUIETLY = $(MAKE) --no-print-directory --silent --jobs=$(JOBS)

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-missing-field-initializers
# The tools spell BUILD as an absolute path, so the lists of headers name their objects through the variable.
DEPENDENCIES = -MMD -MP -MT '$$(BUILD)/$(patsubst $(abspath $(BUILD))/%,%,$(abspath $@))'
# The host's arithmetic must round as Lua's does, and clang would fuse it on ARM.
COMPILE = $(CC) -std=c11 -ffp-contract=off -Isrc -fPIC -fvisibility=hidden $(DEPENDENCIES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -shared $(CFLAGS) $(LDFLAGS)
SYSTEM := $(shell uname -s)
LIBRARIES = $(if $(filter Darwin,$(SYSTEM)),-undefined dynamic_lookup -liconv,-lm -ldl -pthread)

# Only src/bind includes lua.h, so every other object serves all hosts.
BIND_SOURCES := $(sort $(shell find src/bind -name '*.c'))
COMMON_SOURCES := $(filter-out $(BIND_SOURCES),$(sort $(shell find src -name '*.c')))
COMMON_OBJECTS := $(COMMON_SOURCES:src/%.c=$(BUILD)/objects/%.o) $(BUILD)/objects/embedded.o
DRIVER_OBJECTS := $(filter $(addprefix $(BUILD)/objects/,base/% os/% driver/% embedded.o),$(COMMON_OBJECTS))
BENCH_SOURCES := $(wildcard bench/native/*.c)
KERNELS := $(sort $(wildcard kernels/*/*))

.PHONY: build build-emulator build-bench build-cub demo test test-full bench bench-peers check-gpu rock lint format clean
.PHONY: build-windows demo-windows test-windows test-arm build-macos demo-love test-love
.DELETE_ON_ERROR:

build: $(HOSTS:%=$(BUILD)/%/gpu/core.so)

build-emulator: $(BUILD)/emulator/libcuda.so.1 $(BUILD)/emulator/nvrtc-shim.so

build-bench: build $(HOSTS:%=$(BUILD)/%/bench/native.so)

build-cub: $(BUILD)/cub/server

demo:
	@tools/setup demo
	@$(MAKE_QUIETLY) build HOSTS=$(firstword $(HOSTS))
	@tools/with-host $(firstword $(HOSTS)) examples/mandelbrot.lua $(BUILD)/mandelbrot.ppm

test:
	@tools/setup test
	@$(MAKE_QUIETLY) build-bench
	@tools/setup opencl
	@tools/test --once

test-full:
	@tools/setup test install-test
	@$(MAKE_QUIETLY) build-bench
	@tools/setup opencl
	@SPEC_TIMEOUT=7200 tools/test --once spec

bench bench-peers:
	@tools/setup bench
	@$(MAKE_QUIETLY) build-bench
	@tools/setup baselines $(if $(filter bench-peers,$@),peers)
	@[ ! -e /dev/nvidiactl ] || ! command -v $(NVCC) >/dev/null || $(MAKE_QUIETLY) build-cub
	@REPORT=$${REPORT:-$(BUILD)/bench} tools/with-host $(firstword $(HOSTS)) bench/run.lua $(ROWS)

check-gpu:
	@tools/check-gpu

build-windows demo-windows test-windows:
	@tools/windows $(@:-windows=)

test-arm:
	@tools/test-arm

build-macos:
	@tools/build-macos

demo-love:
	@tools/setup love
	@$(MAKE_QUIETLY) build HOSTS=luajit
	@tools/with-love examples/love

test-love:
	@tools/setup test love
	@$(MAKE_QUIETLY) build HOSTS=luajit
	@RUNS=$${RUNS:-native/luajit/own} tools/test spec/love

rock:
	@tools/rock

lint:
	@tools/setup lint
	@$(MAKE_QUIETLY) build-bench build-emulator BUILD=$(BUILD)/strict CFLAGS="-O2 -Werror" HOSTS="lua5.4 lua5.5 luajit"
	@tools/lint

format:
	@tools/setup lint
	@tools/lint --format

clean:
	rm -rf $(BUILD)

$(BUILD)/objects/%.o: src/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# The folders are prerequisites so that removing a file counts as a change.
$(BUILD)/embedded.c: tools/embed.lua $(KERNELS) $(wildcard kernels/*)
	@mkdir -p $(@D)
	tools/with-host $(firstword $(HOSTS)) tools/embed.lua $@ $(KERNELS)

$(BUILD)/objects/embedded.o: $(BUILD)/embedded.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# The emulator changes the rounding mode, and must round where PTX does and nowhere else.
$(BUILD)/objects/emulator/%.o: spec/emulator/%.c Makefile
	@mkdir -p $(@D)
	@tools/find-toolkit >/dev/null || { echo "The emulator needs NVRTC and the CUDA headers." >&2; exit 1; }
	$(COMPILE) -isystem "$$(tools/find-toolkit)/include" -frounding-math -c $< -o $@

EMULATOR_OBJECTS = $(patsubst spec/%.c,$(BUILD)/objects/%.o,$(wildcard spec/emulator/$(1)*.c))

$(BUILD)/emulator/libcuda.so.1: $(call EMULATOR_OBJECTS,) $(call EMULATOR_OBJECTS,ptx/) $(BUILD)/objects/base/arena.o $(BUILD)/objects/base/error.o
	@mkdir -p $(@D)
	$(LINK) -Wl,-soname,libcuda.so.1,-z,nodelete $^ -o $@ $(LIBRARIES)
	for major in 11 12 13; do ln -sf $(@F) $(@D)/libcublas.so.$$major; done
	ln -sf $(@F) $(@D)/libcufft.so.12
	for major in 11 12; do ln -sf $(@F) $(@D)/libcusolver.so.$$major; done

$(BUILD)/emulator/nvrtc-shim.so: $(call EMULATOR_OBJECTS,nvrtc/) $(BUILD)/objects/base/hash.o
	@mkdir -p $(@D)
	$(LINK) $^ -o $@ $(LIBRARIES)

$(BUILD)/cub/%.o: bench/peers/cub/%.cu bench/peers/cub/rows.h
	@mkdir -p $(@D)
	$(NVCC) -std=c++17 -O2 -arch=$(CUB_ARCH) -c $< -o $@

$(BUILD)/cub/server: $(patsubst bench/peers/%.cu,$(BUILD)/%.o,$(wildcard bench/peers/cub/*.cu))
	$(NVCC) -arch=$(CUB_ARCH) $^ -o $@

define HOST_RULES
$(BUILD)/objects/$(1)/%.o: src/bind/%.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$$$(pkg-config --cflags $(1)) -c $$< -o $$@

$(BUILD)/$(1)/gpu/core.so: $(COMMON_OBJECTS) $(BIND_SOURCES:src/bind/%.c=$(BUILD)/objects/$(1)/%.o)
	@mkdir -p $$(@D)
	$$(LINK) $$^ -o $$@ $$(LIBRARIES)

$(BUILD)/objects/bench-$(1)/%.o: bench/native/%.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$$$(pkg-config --cflags $(1)) -c $$< -o $$@

$(BUILD)/$(1)/bench/native.so: $(DRIVER_OBJECTS) $(BENCH_SOURCES:bench/native/%.c=$(BUILD)/objects/bench-$(1)/%.o)
	@mkdir -p $$(@D)
	$$(LINK) $$^ -o $$@ $$(LIBRARIES)
endef
$(foreach host,$(HOSTS),$(eval $(call HOST_RULES,$(host))))

-include $(if $(wildcard $(BUILD)/objects),$(shell find $(BUILD)/objects -name '*.d'))
