-- The text of each error that a kernel raises while it runs. An element's value chooses what goes wrong.
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

-- A statement, and its message. The variable `zero` is 0, but not for the compiler.
local CASES = {
  { "v = image[zero + 513] + 1", "index 513 out of range 1..512 (array 'image')" },
  { "image[zero] = 1", "index 0 out of range 1..512 (array 'image')" },
  { "image[zero + 1.5] = 1", "index 1.5 out of range 1..512 (array 'image')" },
  { "v = grid[zero + 3][1]", "index 3 out of range 1..2 (array 'grid')" },
  { "v = grid[1][zero - 1] * 2", "index -1 out of range 1..3 (array 'grid')" },
  { "v = -list[zero + 2]", "index 2 out of range 0..1 (table 'list')" },
  { "v = v + settings.missing", "attempt to perform arithmetic on a nil value ('settings.missing')" },
  { "v = v + (zero == 0)", "attempt to perform arithmetic on a boolean value" },
  { "v = undefined(v)", "attempt to call a nil value ('undefined')" },
  { "v = math.sin(nil)", "attempt to call 'sin' with a nil value" },
  { "image[1] = nil", "attempt to store a nil value" },
  { "image[1] = zero + 256", "value 256 does not fit in uint8" },
  { "image[1] = zero + 0.5", "value 0.5 does not fit in uint8" },
  { "return nil", "attempt to return a nil value" },
  { "error('100% \"wrong\"')", '100% "wrong"' },
  { "assert(zero > 0, 'not positive')", "not positive" },
  { "assert(zero > 0)", "assertion failed!" },
  { "v = math.random(zero + 2, 1)", "bad argument to 'random' (interval is empty)" },
}

if not host.is_jit then
  CASES[#CASES + 1] = { "v = 1 // zero", "attempt to perform 'n//0'" }
  CASES[#CASES + 1] = { "v = 1 % zero", "attempt to perform 'n%0'" }
  CASES[#CASES + 1] = { "v = 1 | zero + 0.5", "number 0.5 has no integer representation" }
  CASES[#CASES + 1] = { "for i = 1, 2, zero do v = v + i end", "'for' step is zero" }
end

local function make_kernel()
  local lines = { "local image, grid, list, settings, zero = ...; return function(v)" }
  for index, case in ipairs(CASES) do
    lines[index + 1] = ("if v == %d then %s end"):format(index + 1, case[1])
  end
  local source = table.concat(lines, "\n") .. "\nreturn v end"
  return host.evaluate(source, "blur.lua", gpu.zeros(512, "uint8"), gpu.zeros({ 2, 3 }), { [0] = 1, 2 }, {}, 0)
end

describe("an error at run time names the file, the line and the element #schedules", function()
  for index, case in ipairs(CASES) do
    it("for " .. case[1], function()
      local inputs = gpu.zeros({ 2, 35 }, "int64")
      inputs[2][index] = index + 1
      inputs:map(make_kernel())
      local expected = ("blur.lua:%d: %s at element [2][%d]"):format(index + 1, case[2], index)
      assert.equal(expected, fails("blur.lua", gpu.sync))
    end)
  end
end)
