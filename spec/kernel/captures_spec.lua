-- What a kernel reaches from outside is read anew at every call, and decides when it is built again.
local agrees = require("spec.cases.agrees")
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")

local ipairs = ipairs

describe("captured values #hosts", function()
  after_each(function()
    host.globals.captured_gain = nil
  end)

  it("are read at every call, and build again only for another kind", function()
    local make = host.evaluate([[
      return function(offset, settings)
        return function(v) return settings.on and v * captured_gain + offset + settings.inner[2] or -1 end
      end]])
    local function builds(gain, offset, on, inner)
      host.globals.captured_gain = gain
      return counts.builds(agrees, { 1, 2 }, make(offset, { on = on, inner = { "unused", inner } }))
    end
    assert.equal(1, builds(2, 10, false, 0.5))
    assert.equal(0, builds(5, -20, true, 0.25))
    assert.is_true(builds(2.5, 1, true, 0.5) <= 1)
    assert.equal(0, builds(math.huge, 1, true, 0.5))
    assert.equal(0, builds(0, 7, true, 2 ^ 100))
  end)

  it("translate again for another string or function, and keep the earlier kernel", function()
    local util, mode = {}, "up"
    local function kernel(v)
      return mode == "up" and util.step(v) or -v
    end
    -- stylua: ignore
    local first, second = function(v) return v + 11 end, function(v) return v + 12 end
    util.step = first
    agrees({ 1 }, kernel)
    util.step = second
    agrees({ 1 }, kernel)
    mode = "down"
    agrees({ 1 }, kernel)
    util.step, mode = first, "up"
    assert.equal(0, counts.builds(agrees, { 1 }, kernel))
  end)

  it("are not kept alive by the kernel, and must not have been freed", function()
    local array = gpu.zeros(1)
    local function read(i)
      return array[i]
    end
    local watched = setmetatable({ array }, { __mode = "v" })
    gpu.generate(0, read)
    array = gpu.zeros(1)
    host.collect()
    assert.is_nil(watched[1])
    array:free()
    fails("a kernel cannot use 'array': the array has been freed", gpu.generate, 0, read)
  end)
end)

describe("a captured table #hosts", function()
  it("may change its contents, size and first key with no new build #schedules", function()
    local list, inputs = { 10, 20, 30 }, {}
    local function look_up(key)
      return (list[key] or -1) + 1000 * #list
    end
    for index = 1, 21 do
      inputs[index] = index % 7 - 2
    end
    agrees(inputs, look_up)
    list[2] = 25
    assert.equal(0, counts.builds(agrees, inputs, look_up))
    list = { [-1] = 5, [0] = 6, 7, 8, label = "ignored" }
    assert.equal(0, counts.builds(agrees, inputs, look_up))
  end)

  it("is uploaded once, however it is reached", function()
    local matrix = { { 0.5, 1.5, 2.5 }, { 3.5, 4.5, 5.5 } }
    local weights = { 0.5, 0.25 }
    local alias, holder = weights, { weights = weights, matrix = matrix }
    local function kernel(v, i, j)
      return v + matrix[3 - i][j] + holder.matrix[i][1] + weights[i] * alias[3 - i] + holder.weights[i]
    end
    local result
    local uploaded = counts.uploaded(function()
      result = gpu.run_on_gpu(matrix, kernel)
    end)
    assert.equal((gpu.device().float64 and 8 or 4) * (6 + 2), uploaded)
    assert.same({ kernel(0.5, 1, 1), kernel(5.5, 2, 3) }, { result[1][1], result[2][3] })
  end)

  it("may be a list of records with methods, of which only the fields in use matter", function()
    local Body = { gravity = 2 }
    Body.__index = Body
    function Body:weight()
      return self.mass * self.gravity
    end
    local bodies = {
      setmetatable({ mass = 1.5, at = { 1, 2 }, fixed = true, name = "sun" }, Body),
      setmetatable({ mass = 4, at = { 3, 4 }, fixed = false, gravity = 3, owner = print }, Body),
      setmetatable({ mass = 0.25, at = { 5, 6 }, fixed = false }, Body),
    }
    local function others(i)
      local sum = 0
      for _, body in ipairs(bodies) do
        if body ~= bodies[i] and not body.fixed then
          sum = sum + body:weight() * body.at[2]
        end
      end
      return sum
    end
    agrees({ 1, 2, 3 }, others)
    bodies[3].mass, Body.gravity, bodies[1].fixed = 8, 5, false
    assert.equal(0, counts.builds(agrees, { 1, 2, 3 }, others))
  end)

  it("gives Lua's answer once it is no longer regular, or is refused with the place", function()
    local make = host.evaluate("return function(t) return function(i)\nreturn (t[i][i] or -1) + #t end end", "case")
    local function runs(captured)
      agrees({ 1, 2 }, make(captured))
    end
    local function refused(text, captured)
      assert.matches("^case:2: ", fails(text, gpu.run_on_gpu, { 1, 2 }, make(captured)))
    end
    runs({ { 1, 2 }, { 3, 4 } })
    runs({ { 1, 2 }, { 3 } })
    runs({ { 1, 2 }, { [0] = 3, 4 } })
    runs({ { 1, nil, 3 }, { 4, nil, 6 } })
    runs(setmetatable({ { 1 } }, { __index = { [2] = { 5, 6 } } }))
    refused("attempt to index a nil value", { { 1 }, [3] = { 1 } })
    refused("attempt to index a number value", { { 1 }, 2 })
    refused("a kernel cannot use 't[]': at [2], it has the key 1.5", { { 1 }, { 1, [1.5] = 2 } })
    refused("cannot call the C function", setmetatable({ { 1 } }, { __index = os.time }))
  end)
end)

describe("a function's source #hosts", function()
  it("is not needed: stripped code runs, and so does a file that has been edited", function()
    local kernel = files.with_folder(function(folder)
      files.write(folder .. "/kernel.lua", "return function(v) return v * 31 end")
      local loaded = dofile(folder .. "/kernel.lua")
      files.write(folder .. "/kernel.lua", "return function(v) return v * 32 end")
      return loaded
    end)
    assert.same({ 31 }, gpu.run_on_gpu({ 1 }, kernel))
    local chunk = assert(load("local k = ...; return function(v) return assert(v > 0) and v * k + math.abs(-v) end"))
    local stripped = assert(load(string.dump(chunk, true)))(3)
    assert.same({ 4, 8 }, gpu.run_on_gpu({ 1, 2 }, stripped))
    assert.matches("^[^:]*: assertion failed! at element %[2%]$", fails("failed", gpu.run_on_gpu, { 1, 0 }, stripped))
  end)
end)
