-- The rockspec's commands, under cmd.exe. LuaRocks would fill in their variables.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")
local windows = require("spec.windows.support.windows")

describe("the rockspec on Windows #native", function()
  it("builds and installs a module with no Unix shell", function()
    local rockspec, lua = {}, ("%s/%s"):format(windows.BUILD, host.name)
    assert(load(files.read("lua-gpu-scm-1.rockspec"), "=rockspec", "t", rockspec))()
    files.with_folder(function(scratch)
      local folder = scratch .. "/a checkout"
      windows.shell("mkdir -p %s/src/base && cp -R kernels lua tools %s", folder, folder)
      windows.shell("cp src/base/embedded.h %s/src/base", folder)
      files.write(folder .. "/src/new.c", "__declspec(dllexport) int luaopen_gpu_core(void *L) { return !L; }\n")
      local variables = {
        LUA = windows.path(("%s/%s.exe"):format(lua, host.name)),
        CC = "gcc",
        CFLAGS = "-O0",
        LIBFLAG = "-shared",
        LIB_EXTENSION = "dll",
        LUA_INCDIR = folder,
        LUA_LIBDIR = lua,
        LUALIB = host.is_jit and "lua51.dll" or "lua54.dll",
        LIBDIR = windows.path(scratch .. "/a tree/lib"),
        LUADIR = windows.path(scratch .. "/a tree/lua"),
      }
      local commands = { rockspec.build.platforms.windows.build_command, rockspec.build.install_command, "" }
      files.write(folder .. "/make.bat", (table.concat(commands, "\r\n"):gsub("%$%(([%u_]+)%)", variables)))
      local run = files.quote(windows.BUILD .. "/bin/run")
      child.output(child.shell(run .. " cmd /c make.bat", { folder = folder, env = { LUA_INIT = false } }))

      assert.equal("", windows.shell("diff -r lua %s", scratch .. "/a tree/lua"))
      local opener = ("print(type(package.loadlib(%q, 'luaopen_gpu_core')))"):format(
        variables.LIBDIR .. "\\gpu\\core.dll"
      )
      assert.equal("function\n", child.output(child.run(opener)))
    end)
  end)
end)
