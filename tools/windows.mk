# What tools/windows builds with MinGW-w64. It sets BUILD, CC, and SOURCES to the folder of tools/lua-sources. The
# Makefile compiles the module, against the headers of this machine's Luas, which serve Windows too.
include Makefile

# Each host's DLL has the name under which modules look for it. LuaJIT's is also LÖVE's.
DLL_lua5.4 = lua54.dll
DLL_luajit = lua51.dll
HEADERS_lua5.4 = $(SOURCES)/lua5.4/src
HEADERS_luajit = $(SOURCES)/luajit/src

LUA_SOURCES = $(filter-out %/lua.c %/luac.c,$(wildcard $(SOURCES)/lua5.4/src/*.c))

$(BUILD)/system_math.o: spec/windows/c/system_math.c
	$(CC) -c $< -o $@

# Debian's patches have made Lua's own makefile one for Linux.
$(BUILD)/lua5.4/lua5.4.exe: $(BUILD)/system_math.o
	@mkdir -p $(@D)
	$(CC) -O1 -w -shared -DLUA_BUILD_AS_DLL -DLUA_COMPAT_5_3 $(LUA_SOURCES) $< -o $(@D)/lua54.dll
	$(CC) -O1 -w -DLUA_BUILD_AS_DLL $(SOURCES)/lua5.4/src/lua.c $(@D)/lua54.dll -o $@

$(BUILD)/luajit/luajit.exe: $(BUILD)/system_math.o
	@rm -rf $(@D)/source && mkdir -p $(@D) && cp -R $(SOURCES)/luajit $(@D)/source
	env -u CC -u CFLAGS -u LDFLAGS -u MAKEFLAGS make -s -C $(@D)/source/src HOST_CC=cc CC=gcc CROSS=x86_64-w64-mingw32- \
	  TARGET_SYS=Windows TARGET_SHLDFLAGS="-static-libgcc $<" CCOPT=-O1 CCWARN=-w >/dev/null
	cp $(@D)/source/src/lua51.dll $(@D)/source/src/luajit.exe $(@D)

define WINDOWS_RULES
$(BUILD)/$(1)/gpu/core.dll: $(COMMON_OBJECTS) $(BIND_SOURCES:src/bind/%.c=$(BUILD)/objects/$(1)/%.o) $(BUILD)/$(1)/$(1).exe
	@mkdir -p $$(@D)
	$$(LINK) -s $$(filter %.o,$$^) $(BUILD)/$(1)/$(DLL_$(1)) -o $$@

$(BUILD)/$(1)/lfs.dll: $(BUILD)/$(1)/$(1).exe
	$$(CC) -O1 -w -shared -I$(HEADERS_$(1)) $(SOURCES)/lua-filesystem/src/lfs.c $$(@D)/$(DLL_$(1)) -o $$@

$(BUILD)/$(1)/wine.dll: spec/windows/c/wine.c spec/windows/c/unix.h $(BUILD)/$(1)/$(1).exe
	$$(CC) -O1 $(WARNINGS) -shared -I$(HEADERS_$(1)) $$< $$(@D)/$(DLL_$(1)) -o $$@
endef
$(foreach host,$(HOSTS),$(eval $(call WINDOWS_RULES,$(host))))

$(BUILD)/compilers/%.exe: spec/windows/c/compiler.c spec/windows/c/unix.h
	@mkdir -p $(@D)
	$(CC) -O1 $(WARNINGS) -municode -DCOMPILER='$(COMPILER_$*)' $< -o $@

COMPILER_gcc = "x86_64-w64-mingw32-gcc"
COMPILER_clang = "clang", "--target=x86_64-w64-mingw32", "-Qunused-arguments", "-L$(dir $(shell $(CC) -print-libgcc-file-name))"

.PHONY: windows-module windows-specs
windows-module: $(HOSTS:%=$(BUILD)/%/gpu/core.dll) $(BUILD)/compilers/gcc.exe
windows-specs: windows-module $(HOSTS:%=$(BUILD)/%/lfs.dll) $(HOSTS:%=$(BUILD)/%/wine.dll) $(BUILD)/compilers/clang.exe
windows-specs: $(BUILD)/emulator/nvcuda.dll

# The CUDA emulator stands for the driver and for cuBLAS. It reads NVIDIA's binaries, which are ELF on every system.
$(BUILD)/emulator/nvcuda.dll: $(wildcard spec/emulator/*.[ch] spec/emulator/ptx/*.[ch]) src/base/arena.c src/base/error.c
	@mkdir -p $(@D)
	sed '/include <bits/d' /usr/include/elf.h >$(@D)/elf.h
	$(CC) -std=c11 -O1 -w -frounding-math -ffp-contract=off -Isrc -I$(@D) -isystem "$$(tools/find-toolkit)/include" \
	  -shared -static $(filter %.c,$^) -o $@ -pthread -Wl,--output-def,$(@D)/nvcuda.def
	{ echo EXPORTS; sed -nE 's/^ *(cublas\w+).*/\1 = nvcuda.\1/p' $(@D)/nvcuda.def; } >$(@D)/cublas.def
	$(CC) -shared $(@D)/cublas.def -o $(@D)/cublas64_13.dll
