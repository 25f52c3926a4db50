local child = require("spec.support.child")
local fails = require("spec.support.fails")
local gpu = require("gpu")

local math = math

local function scale(x)
  return x * 0.5 + 1
end

local function roles_of(parameters)
  local roles = {}
  for _, parameter in ipairs(parameters) do
    local words = { parameter.role, parameter.of, parameter.dimension }
    roles[#roles + 1] = table.concat(words, " ")
  end
  table.sort(roles)
  return roles
end

describe("gpu.translate #hosts", function()
  it("gives source for both targets with no device #nodevice", function()
    local source = [[
      local gpu = require("gpu")
      for target, keyword in pairs({ opencl = "kernel ", cuda = "__global__" }) do
        local text, entry = gpu.translate(math.sin, { target = target, args = { "float32" } })
        assert(text:find(keyword, 1, true) and text:find(" " .. entry .. "(", 1, true) and not text:find("#include"))
      end
      print(#gpu.devices())
    ]]
    assert.equal("0\n", child.output(child.without_devices(child.run, source)))
  end)

  it("lists the parameters in the order of the entry point", function()
    local gain, list, grid = 0.5, { 0.5, 1.5 }, gpu.empty({ 2, 3 }, "int16")
    local function kernel(v, i)
      return v * gain + list[i] + grid[i][i], math.random() < v
    end
    for _, target in ipairs({ "opencl", "cuda" }) do
      local source, entry, parameters = gpu.translate(kernel, { target = target, args = { "float32", "int32" } })
      local declared, listed = {}, {}
      for name in source:match(entry .. "(%b())"):gmatch("([%w_]+)[,)]") do
        declared[#declared + 1] = name
      end
      for index, parameter in ipairs(parameters) do
        listed[index] = parameter.name
      end
      assert.same(declared, listed)
      -- stylua: ignore
      assert.same({
        "count", "failure", "first_key list[]", "input grid", "input list[]", "input operand", "input operand2",
        "launch", "length list[]", "offset grid", "offset list[]", "offset operand", "offset operand2",
        "offset result", "offset result2", "output result", "output result2", "size grid 1", "size grid 2", "stream",
        "stride grid 1", "value gain",
      }, roles_of(parameters))
      assert.same({ "operand", "float32" }, { parameters[3].of, parameters[3].dtype })
      assert.is_true(parameters[1].bytes > tonumber(source:match("stops%[(%d+)%]")))
    end
  end)

  it("asks for a captured table's identity, not its value, where tables are compared #nodevice", function()
    local first, second = {}, {}
    local _, _, parameters = gpu.translate(function()
      return first == second
    end, { args = { "bool" } })
    assert.matches("identity first,identity second", table.concat(roles_of(parameters), ","))
  end)

  it("gives the text of each failure, with a place for its values #nodevice", function()
    local source, _, parameters = gpu.translate("function(x) assert(x > 0, 'low {int64}') return x end", {
      args = { "float32" },
      dtype = "int8",
    })
    local messages = parameters[1].messages
    assert.equal(select(2, source:gsub("LUA_FAIL%(fail", "")), #messages)
    assert.matches(":1: low {{int64}$", messages[1])
    assert.matches("{float32}", messages[2], 1, true)
  end)

  it("takes the options that shape a kernel #doubles #nodevice", function()
    local function source(options)
      options.args = { "uint8" }
      return gpu.translate(scale, options)
    end
    assert.matches("double %*result", (source({})))
    assert.matches("float %*result", (source({ float = "float32" })))
    assert.matches("LUA_FAIL", (source({ dtype = "int8" })))
    assert.not_matches("LUA_FAIL", (source({ dtype = "int8", unchecked = true })))
    assert.matches("FP_CONTRACT OFF", (source({})))
    assert.not_matches("FP_CONTRACT OFF", (source({ fast = true })))
    assert.matches("__dmul_rn", (source({ target = "cuda" })))
    assert.not_matches("__dmul_rn", (source({ target = "cuda", fast = true })))
    assert.matches("brighten", (select(2, source({ name = "brighten" }))))
  end)

  it("puts no double in a float32 kernel #nodevice", function()
    local gain, weights = 0.1, { 0.25, 0.75 }
    local function kernel(x)
      local sum = 0
      for i = 1, #weights do
        sum = sum + weights[i] * x / i
      end
      return math.sqrt(sum) * gain + math.max(x, 0) ^ 1.5 + math.pi * 2 * x + math.random()
    end
    for _, target in ipairs({ "opencl", "cuda" }) do
      assert.not_matches("double", (gpu.translate(scale, { target = target, args = { "float32" } })))
      assert.not_matches("double", (gpu.translate(kernel, { target = target, args = { "float32" } })))
    end
  end)

  it("refuses bad options, and functions that it has no source for #nodevice", function()
    local args = { "float32" }
    fails("needs options", gpu.translate, scale)
    fails("'args' must list", gpu.translate, scale, {})
    fails("unknown dtype", gpu.translate, scale, { args = { "float" } })
    fails("'target' must be", gpu.translate, scale, { args = args, target = "metal" })
    fails("unknown option 'device'", gpu.translate, scale, { args = args, device = "cpu" })
    fails("the kernel takes 0 arguments, and is given 1", gpu.translate, "function() end", { args = args })
    fails("cannot return a value", gpu.translate, "function(a) return a[1] end", { args = { "float32[]" } })
    fails("'block' is for a cooperative kernel", gpu.translate, scale, { args = args, block = 8 })
    fails("prints", gpu.translate, "function(v) print(v) return v end", { args = args })
    fails(
      ":1: gpu.translate cannot describe a returned table",
      gpu.translate,
      "function(v) return {v} end",
      { args = args }
    )
  end)
end)
