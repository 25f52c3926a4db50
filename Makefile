BUILD ?= build
HOSTS ?= lua5.4 luajit
CFLAGS ?= -O2 -g

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMPILE = $(CC) -std=c11 -Isrc -fPIC -fvisibility=hidden -MMD -MP $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -shared $(CFLAGS) $(LDFLAGS)
LIBRARIES = -lm -ldl -pthread

# Only src/bind includes lua.h, so every other object serves both hosts.
BIND_SOURCES := $(wildcard src/bind/*.c)
COMMON_SOURCES := $(filter-out $(BIND_SOURCES),$(wildcard src/*/*.c))
COMMON_OBJECTS := $(COMMON_SOURCES:src/%.c=$(BUILD)/objects/%.o) $(BUILD)/objects/embedded.o
KERNELS := $(sort $(wildcard kernels/*))

.PHONY: build clean
.DELETE_ON_ERROR:

build: $(HOSTS:%=$(BUILD)/%/gpu/core.so)

clean:
	rm -rf $(BUILD)

$(BUILD)/objects/%.o: src/%.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# The folder is a prerequisite so that removing a file counts as a change.
$(BUILD)/embedded.c: tools/embed.lua $(KERNELS) $(wildcard kernels)
	@mkdir -p $(@D)
	$(firstword $(HOSTS)) tools/embed.lua $@ $(KERNELS)

$(BUILD)/objects/embedded.o: $(BUILD)/embedded.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

define HOST_RULES
$(BUILD)/objects/$(1)/%.o: src/bind/%.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$$$(pkg-config --cflags $(1)) -c $$< -o $$@

$(BUILD)/$(1)/gpu/core.so: $(COMMON_OBJECTS) $(BIND_SOURCES:src/bind/%.c=$(BUILD)/objects/$(1)/%.o)
	@mkdir -p $$(@D)
	$$(LINK) $$^ -o $$@ $$(LIBRARIES)
endef
$(foreach host,$(HOSTS),$(eval $(call HOST_RULES,$(host))))

-include $(wildcard $(BUILD)/objects/*.d $(BUILD)/objects/*/*.d)
