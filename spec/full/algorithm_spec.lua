-- Every algorithm on every dtype. The lengths around block boundaries are in fold_spec.lua and move_spec.lua.
local child = require("spec.support.child")
local folds = require("spec.support.graphs.folds")
local gpu = require("gpu")
local graphs = require("spec.support.graphs")
local random = require("spec.support.random")
local reference = require("spec.support.reference")
local rules = require("spec.support.graphs.rules")

-- A matrix with negative strides, whose rows are long enough for the kernels of rows.
local function make(dtype, seed, oddness)
  local generator = random.new(seed)
  local rows = reference.nest({ 3, 70 }, function()
    return graphs.random_element(generator, dtype, generator:chance(oddness))
  end)
  local array = gpu.array(rows, dtype)[{ { -1, 1, -1 }, { -1, 1, -1 } }]
  return array, graphs.read(array)
end

local function is_large(value)
  return value == true or value ~= false and value > 2
end

for _, dtype in ipairs(graphs.DTYPES) do
  describe("on " .. dtype .. " #schedules", function()
    for _, fold in ipairs(folds) do
      it(fold.name .. " agrees with plain Lua", function()
        for seed, oddness in ipairs({ 0, 0.02, 1 }) do
          local array, source = make(dtype, seed, oddness)
          for _, options in ipairs({ {}, { dim = 1 } }) do
            local expected = folds.evaluate(fold, source, options.dim)
            local ok, problem = pcall(function()
              graphs.assert_matches(expected, fold.apply(array, options), fold.name)
            end)
            -- Only a total that LuaJIT's own arithmetic cannot follow may be too long for it to read.
            assert(ok or expected.is_unchecked and problem:find("LuaJIT's numbers cannot hold the int64"), problem)
          end
        end
      end)
    end

    it("filter, gather, scatter and histogram agree with plain Lua", function()
      local array, source = make(dtype, 4, 0.1)
      local kept, counts, gathered = {}, { 0, 0, 0, 0 }, {}
      for _, value in ipairs(source.values) do
        if is_large(value) then
          table.insert(kept, value)
        end
        local number = rules.number(value)
        if number >= -2 and number <= 8 then
          local bin = math.min(math.floor(number / 2.5 + 0.8), 3) + 1
          counts[bin] = counts[bin] + 1
        end
      end
      for _, row in ipairs({ 3, 1, 3 }) do
        for column = 1, 70 do
          table.insert(gathered, source.values[70 * (row - 1) + column])
        end
      end
      graphs.assert_matches({ dtype = dtype, shape = { #kept }, values = kept }, array:filter(is_large), "filter")
      reference.assert_list(counts, array:histogram(4, -2, 8), "histogram")
      local expected = { dtype = dtype, shape = { 3, 70 }, values = gathered }
      graphs.assert_matches(expected, array:gather({ 3, 1, 3 }), "gather")
      local target = make(dtype, 5, 0)
      graphs.assert_matches(expected, target:scatter({ 2, 1, 1 }, array):scatter({ 3 }, array[3]), "scatter")
      if dtype ~= "bool" then
        local indices = gpu.array({ 2, 1, 2 }, dtype)
        assert.same({ 2, 5 }, gpu.ones(2, dtype):scatter(indices, indices, "add"):totable())
      end
    end)
  end)
end

describe("expressions and algorithms", function()
  it("run on the device of their arrays, and refuse to mix two", function()
    local source = [[
      local gpu = require "gpu"
      local here, there = gpu.devices()[1], gpu.devices()[2]
      local a = gpu.array({3, 1, 2}, {device = there})
      local counted = gpu.generate(3, function(i) return i end, {lazy = true, device = there})
      local captured = gpu.generate(3, function(i) return a[i] end, {lazy = true})
      for _, result in ipairs({
        a + {1, 2, 3}, counted * 2, captured:map(math.abs), (counted * 2):std(1), (a * 2):cumsum(), a:gather({1}),
        (a * 2):histogram(2, 0, 9), (a * 2):filter(function(v) return v > 2 end), (a * 2):scatter({1}, 1, "add"),
        (a * 2):astype("int8"), (counted * 2):scan(math.max, 0), (a * 2):sort(),
      }) do
        assert(result:eval().device == there)
      end
      assert(gpu.stats().launches == 0)
      local b = gpu.ones(3)
      for _, mix in ipairs({
        function() return counted * 2 + b end,
        function() return gpu.map(math.max, a * 2, b * 2) end,
        function() return gpu.map(math.max, a * 2, b, {lazy = true}) end,
        function() return (a * 2):map(math.abs, {device = here}) end,
        function() return (a * 2):map(function(v) return v + b[1] end, {lazy = true}) end,
        function() return (a * 2):reduce(function(x, y) return x + y + b[1] end, 0) end,
        function() return b:assign(a * 2) end,
        function() return (a * 2):gather(b * 1) end,
        function() return b:scatter({1, 2, 3}, a * 2) end,
      }) do
        local _, message = pcall(mix)
        assert(tostring(message):find(here.id, 1, true) and message:find(there.id, 1, true), tostring(message))
      end
      print((a * 2):to(here):dot(b) == 12)
    ]]
    assert.equal("true\n", child.output(child.run(source, child.SEVERAL_DEVICES)))
  end)
end)
