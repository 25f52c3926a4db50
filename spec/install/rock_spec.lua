local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")
local sorted_keys = require("spec.support.sorted_keys")

local VERSION = _VERSION:match("%d+%.%d+")

-- Lua 5.5 takes LuaRocks 3.13, which tools/setup installs.
local LUAROCKS = host.is_5_5 and files.quote(require("lfs").currentdir() .. "/build/luarocks/bin/luarocks")
  or "luarocks --lua-version " .. VERSION

local ONE_LINER = [[print(require("gpu").run_on_gpu({{1, 2}, {3, 4}}, function(v) return v * v end)[2][2] == 16)]]

describe("the rock, installed outside the checkout #backends", function()
  local folder

  -- Runs where nothing leads back to the checkout or its build.
  local function run_outside(command)
    return child.shell(command, { folder = folder, env = { LUA_PATH = false, LUA_CPATH = false } })
  end

  local function run(command)
    return run_outside(('eval "$(%s --tree tree path)"; '):format(LUAROCKS) .. command)
  end

  setup(function()
    folder = child.output(child.shell("mktemp -d")):match("[^\n]+")
    -- Each host takes one of the README's two ways, since a build is slow.
    local install = LUAROCKS .. " --tree ../tree "
    if host.is_jit then
      local copy = "mkdir %s/source && cp -R *.rockspec bin docs examples kernels lua src tools %s/source"
      child.output(child.shell(copy:format(files.quote(folder), files.quote(folder))))
      install = install .. "make"
    else
      child.output(child.shell("make rock BUILD=" .. files.quote(folder .. "/source")))
      install = install .. "install *.src.rock"
    end
    child.output(run_outside("cd source && " .. install .. " && cd .. && rm -rf source"))
  end)

  teardown(function()
    child.shell("rm -rf " .. files.quote(folder))
  end)

  it("runs a one-liner", function()
    assert.equal("true\n", child.output(run(("%s -e %s"):format(host.name, files.quote(ONE_LINER)))))
  end)

  it("has every Lua file, and a library that exports only its opener", function()
    local function names_in(path)
      return child.output(child.shell("find gpu -type f | sort", { folder = path }))
    end
    assert.equal(names_in("lua"), names_in(("%s/tree/share/lua/%s"):format(folder, VERSION)))
    local symbols = child.output(run(("nm -D --defined-only tree/lib/lua/%s/gpu/core.so"):format(VERSION)))
    assert.matches("^%x+ T luaopen_gpu_core\n$", symbols)
  end)

  it("has a command that lists the devices", function()
    assert.matches(gpu.device().name, child.output(run("lua-gpu")), 1, true)
  end)

  describe("tells the language server", function()
    local server = "build/linters/bin/lua-language-server --logpath %s/log --metapath %s/meta"

    -- Writes a project of one script, with the settings that the manual gives. Returns the script's path.
    local function project(source)
      local settings = files.read("docs/api.md"):match("\n## Editors\n.-```json\n(.-)```")
      local library = ("%s/tree/share/lua/%s"):format(folder, VERSION)
      child.output(run("mkdir -p project"))
      files.write(folder .. "/project/.luarc.json", (settings:gsub("/usr/local/share/lua/5%.4", library)))
      files.write(folder .. "/project/main.lua", 'local gpu = require "gpu"\n' .. source)
      return folder .. "/project/main.lua"
    end

    local function list_of(names)
      return table.concat(sorted_keys(names), " ")
    end

    it("every name to complete, in the module and on the result of an expression", function()
      local script = project("local a = gpu.ones(3) * 2\ngpu.\na:\n")
      local command = ("python3 spec/support/python/complete.py %s %s"):format(script, server:format(folder, folder))
      local expected = ("%s\n%s\n"):format(list_of(gpu), list_of(require("gpu.core").array_methods))
      assert.equal(expected, child.output(child.shell(command)))
    end)

    it("which calls are wrong, and no others", function()
      project([[
        local n = 3
        print(gpu.array({ n }), gpu.array({ { n, 0.5 } }, "float32"):matmul({ n, n }), gpu.map(math.max, { n }, 2))
        print(gpu.zeros(n, "float8"))
        print(gpu.zeros(n):summ())
      ]])
      local result = child.shell(("%s --check %s/project"):format(server:format(folder, folder), folder))
      local lines = {}
      for line in result.stdout:gmatch("main%.lua:(%d+):") do
        lines[line] = true
      end
      assert.equal("4 5", list_of(lines))
    end)
  end)

  if host.is_jit then
    it("tells plain Lua 5.1, which shares LuaJIT's rocks, what it needs", function()
      local result = run([[lua5.1 -e 'require("gpu")']])
      assert.equal(1, result.status)
      assert.matches("5.4", result.stderr, 1, true)
      assert.matches("LuaJIT", result.stderr, 1, true)
    end)
  end
end)
