local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")

local VERSION = host.is_jit and "5.1" or "5.4"

local ONE_LINER = [[print(require("gpu").run_on_gpu({{1, 2}, {3, 4}}, function(v) return v * v end)[2][2] == 16)]]

describe("the rock, installed outside the checkout", function()
  local folder

  -- Runs where nothing leads back to the checkout or its build.
  local function run(command)
    local paths = ('eval "$(luarocks --lua-version %s --tree tree path)"; '):format(VERSION)
    return child.shell(paths .. command, { folder = folder, env = { LUA_PATH = false, LUA_CPATH = false } })
  end

  setup(function()
    folder = child.output(child.shell("mktemp -d")):match("[^\n]+")
    local sources = "*.rockspec bin docs examples kernels lua src tools"
    child.output(
      child.shell(("mkdir %s/source && cp -R %s %s/source"):format(files.quote(folder), sources, files.quote(folder)))
    )
    child.output(
      run(("cd source && luarocks --lua-version %s --tree ../tree make && cd .. && rm -rf source"):format(VERSION))
    )
  end)

  teardown(function()
    child.shell("rm -rf " .. files.quote(folder))
  end)

  it("runs a one-liner", function()
    assert.equal("true\n", child.output(run(("%s -e %s"):format(host.name, files.quote(ONE_LINER)))))
  end)

  it("has a command that lists the devices", function()
    assert.matches(gpu.device().name, child.output(run("lua-gpu")), 1, true)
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
