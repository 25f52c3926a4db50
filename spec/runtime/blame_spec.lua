-- Errors from the parts of the module that are written in Lua.
local child = require("spec.support.child")

local SCRIPT = [[
  local gpu = require "gpu"
  local a = gpu.ones(3, "float32")
  local function report(...)
    print((select(2, pcall(...)):match("^job:%d+") or "none"))
  end
  assert(load([=[
    local gpu, a, report = ...
    report(function() a:sum(2) end)
    report(function() a:gather({ 4 }) end)
    report(function() gpu.stack({ a, a }):std({ dims = 1 }) end)
    report(a.sum, a, 2)
    local list = setmetatable({ a, x = a }, { __index = function()
      gpu.zeros(-1)
    end })
    report(function() gpu.concat(list) end)
    local row = gpu.profile(function()
      a:max()
    end).kernels[1]
    print(row.file .. ":" .. row.line)
  ]=], "=job"))(gpu, a, report)
]]
local EXPECTED = "job:2\njob:3\njob:4\nnone\njob:7\njob:11\n"

describe("the line that is blamed #hosts", function()
  it("is the script's", function()
    assert.equal(EXPECTED, child.output(child.run(SCRIPT)))
  end)

  it("is the same if the module's files are bundled under other names", function()
    local bundler = [[
      table.insert(package.searchers or package.loaders, 1, function(name)
        local path = package.searchpath(name, package.path)
        local file = path and assert(io.open(path))
        return file and assert(load(file:read("*a"), "=bundle"))
      end)
    ]]
    assert.equal(EXPECTED, child.output(child.run(bundler .. SCRIPT)))
  end)

  it("does not depend on globals that the script may have removed", function()
    local source = [[
      local gpu, print, pcall = require "gpu", print, pcall
      local a = gpu.array({ 1, 2, 3 }, "float32")
      for name in pairs(_G) do
        _G[name] = (name == "_G" or name == "tostring") and _G[name] or nil
      end
      local odd = a:filter(function(x) return x ~= 2 end)
      print(odd:sum() == 4, a:cumsum(1)[3] == 6, a:mean() == 2, a:histogram(1, 0, 9)[1] == 3)
      print(a:scatter({ 1 }, 5):gather({ 1 })[1] == 5, pcall(a.prod, a, 2))
    ]]
    local expected = "true\ttrue\ttrue\ttrue\ntrue\tfalse\tdimension 2 out of range 1..1\n"
    assert.equal(expected, child.output(child.run(source)))
  end)
end)
