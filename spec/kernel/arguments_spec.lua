local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")

-- The definitions for editors say how many parameters each function has; overloads may add some.
local function declared(prefix)
  local counts = {}
  for comments, name, parameters in
    files.read_all("lua/gpu/meta"):gmatch("\n\n(.-)function " .. prefix .. "([%w_]+)%((.-)%)")
  do
    local overloads = comments:match("([^\n]*@overload[^\n]*)\n$")
    if not parameters:find("...", 1, true) then
      counts[name] = select(2, parameters:gsub("[%w_]+", "")) + (overloads and 1 or 0)
    end
  end
  return counts
end

-- No function has more parameters than this.
local MOST = 6

local function call_with_extra(fn, first, count)
  local arguments = { first }
  arguments[count + 1] = "extra"
  return fn(host.unpack(arguments, 1, count + 1))
end

describe("an extra argument #hosts", function()
  it("is refused by every function of the module", function()
    local counts = declared("core%.")
    for name, fn in pairs(gpu) do
      local _, message = pcall(call_with_extra, fn, nil, counts[name] or MOST)
      local is_only_for_kernels = tostring(message):find("only has a meaning inside")
      if name ~= "map" and name ~= "prepare" and not is_only_for_kernels then
        assert.matches(name == "where" and "got 4 arguments" or "too many arguments", message, 1, true, name)
      end
    end
  end)

  it("is refused by every method", function()
    local device = gpu.device()
    local objects = {
      Array = gpu.zeros({ 2, 2 }),
      Device = device,
      Buffer = device:buffer(8),
      Sparse = gpu.sparse({ 1, 1 }, { 1 }, { 1 }, { 1 }),
    }
    for class, object in pairs(objects) do
      for name, count in pairs(declared(class .. ":")) do
        local ok, message = pcall(call_with_extra, object[name], object, class == "Array" and MOST or count + 1)
        assert.is_false(ok, name)
        assert.truthy(
          message:find("too many arguments") or message:find("takes %d arg") or name == "reshape" or name == "dot",
          message
        )
      end
    end
  end)

  it("is refused by the module's functions in a kernel", function()
    fails("too many arguments for gpu.int32", gpu.map, function(v)
      return gpu.int32(v, 2)
    end, { 1 })
  end)

  it("may be nil", function()
    assert.same({ 0 }, gpu.zeros(1, nil, nil):totable(nil))
  end)
end)

describe("a call that could be misread #hosts", function()
  it("is refused if a position would go to an optional parameter", function()
    local bodies = { "return v * (n or 1)", "if not n then n = 1 end return v", "return n == nil and v or 0" }
    for _, body in ipairs(bodies) do
      fails("the parameter 'n' looks optional", gpu.run_on_gpu, {}, "function(v, n) " .. body .. " end")
    end
    assert.same({}, gpu.run_on_gpu({}, "function(v, n) return v > 0 and n or 0 end"))
  end)

  it("is refused if two outs share an element, and not if they only interleave", function()
    local m = gpu.zeros({ 3, 4 }, "int32")
    local function generate(first, second)
      gpu.generate({ 3, 2 }, "function(i) return i, -i end", { out = { m[{ {}, first }], m[{ {}, second }] } })
    end
    fails("entries 1 and 2 of the option 'out' share elements", generate, { 1, 2 }, { 2, 3 })
    generate({ 1, 3, 2 }, { 2, 4, 2 })
    assert.same({ 3, -3, 3, -3 }, m[3]:totable())
  end)

  it("gives masks for bitwise operators on masks #emulator", function()
    local a, b = gpu.array({ true, true, false }), gpu.array({ true, false, false })
    local operators = getmetatable(a)
    assert.same({ true, false, false }, operators.__band(a, b):totable())
    assert.same({ true, true, false }, operators.__bor(a, b):totable())
    assert.same({ false, true, false }, operators.__bxor(a, b):totable())
    assert.same({ false, false, true }, operators.__bnot(a, a):totable())
  end)
end)
