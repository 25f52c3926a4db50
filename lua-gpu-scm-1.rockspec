rockspec_format = "3.0"
package = "lua-gpu"
version = "scm-1"

-- This file is for `luarocks make` in a checkout. `make rock` writes a copy with a release's version and source.
source = { url = "file://." }

description = {
  summary = "Runs plain Lua functions as kernels on GPUs and CPUs",
  detailed = [[
    Translates the bytecode of a Lua function into a bounds-checked kernel, for GPUs and for the vector
    units of CPUs. For Lua 5.4, Lua 5.5 and LuaJIT 2.1. It is built with gcc or clang; on Windows, with MinGW-w64.
  ]],
  license = "MIT",
}

supported_platforms = { "unix", "windows" }

-- LuaRocks calls LuaJIT 5.1, so plain Lua 5.1 is refused only when it loads the module.
dependencies = { "lua >= 5.1, < 5.6, ~= 5.2, ~= 5.3" }

-- The builtin type needs a list of the sources, passes no flags, and links with a command that is too long for Windows.
-- So a Lua script does the work. The host's arithmetic must round as Lua's does, and clang would fuse it on ARM.
local script = '"$(LUA)" tools/rock_build.lua'
local compile = '$(CC) $(CFLAGS) -std=c11 -ffp-contract=off -fvisibility=hidden -Isrc "-I$(LUA_INCDIR)"'
local build_and_link = script .. " build core.$(LIB_EXTENSION) " .. compile .. " -- $(LIBFLAG) "

build = {
  type = "command",
  build_command = build_and_link .. "-lm -ldl -pthread",
  platforms = {
    macosx = { build_command = build_and_link .. "-liconv" },
    windows = { build_command = build_and_link .. '"$(LUA_LIBDIR)/$(LUALIB)" -static-libgcc' },
  },
  install_command = script .. ' install core.$(LIB_EXTENSION) "$(LIBDIR)" "$(LUADIR)"',
  install = { bin = { "bin/lua-gpu" } },
  copy_directories = { "docs", "examples" },
}
