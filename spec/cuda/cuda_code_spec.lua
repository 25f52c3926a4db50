-- The machine code of the benchmarks' kernels, as launches generate them. All of them work in float32.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local machine_code = require("spec.support.cuda.machine_code")

local function faults_of(compiled)
  local faults = {}
  faults[#faults + 1] = compiled.spills > 0 and "spills" or nil
  faults[#faults + 1] = compiled.stack > 0 and "a stack frame" or nil
  faults[#faults + 1] = compiled.ptx:find("%.f64") and "doubles" or nil
  faults[#faults + 1] = (compiled.ptx:find("div%.[su]64") or compiled.ptx:find("rem%.[su]64")) and "64-bit division"
    or nil
  return faults
end

describe("the kernel of a benchmark #emulator #benchmark", function()
  for row in table.concat(files.list("bench/kernels", "*.cu"), " "):gmatch("bench/kernels/(%w+)%.cu") do
    it("is lean, and needs at most 1.25 times its twin's registers: " .. row, function()
      for _, kernel in ipairs(machine_code.of_row(row)) do
        assert.same({}, faults_of(kernel), kernel.heading)
        assert.is_true(kernel.registers <= 1.25 * kernel.twin_registers, kernel.heading)
      end
    end)
  end

  it("needs no more registers with a vector class than with plain numbers", function()
    local registers = { objects = {}, numbers = {}, records = {} }
    for _, kernel in ipairs(machine_code.of_row("objects")) do
      local work, form = kernel.ptx:match("%.entry ([%w_]+)_with_(%a+)")
      if work then
        assert.same({}, faults_of(kernel), kernel.heading)
        registers[form][work .. " " .. kernel.heading:match("^sm_%d+")] = kernel.registers
      end
    end
    assert.truthy(registers.numbers["n_body sm_90"] and registers.numbers["ray_tracer sm_90"])
    for kernel, count in pairs(registers.numbers) do
      assert.is_true(registers.objects[kernel] <= count, kernel)
    end
  end)

  it("is lean where it has no twin: cache", function()
    for _, kernel in ipairs(machine_code.of_row("cache")) do
      assert.same({}, faults_of(kernel), kernel.heading)
    end
  end)
end)

-- spec/full/twins_spec.lua has all ten.
describe("an ordinary workload #emulator #benchmark", function()
  for _, row in ipairs({ "life", "voxels", "stereo" }) do
    it("has at most 1.25 times its twin's instructions, and no more stack or spills: " .. row, function()
      assert.same({}, machine_code.excesses(row))
    end)
  end
end)

describe("the hot path #nodevice", function()
  local function count(unit, lines)
    local script = [[
      local instructions = {}
      for text in (%q):gmatch("%%s*([^;]+)") do
        local opcode = text:gsub("^@P0 ", ""):match("%%S+")
        local target = tonumber(text:match("BRA (%%d+)") or "")
        table.insert(instructions, { opcode = opcode, text = text, is_predicated = text:find("@"), target = target })
      end
      print((require("bench.hot_path").find({ instructions = instructions }, %s)))]]
    return tonumber(child.output(child.run(script:format(lines, unit))))
  end

  it("is the cheapest loop for each unit, without its slow paths", function()
    local code = "FFMA; @P0 BRA 4; CALL; MOV; @P0 BRA 1; FFMA; FFMA; MOV; @P0 BRA 6; EXIT"
    assert.equal(2, count("{ name = 'unit', markers = { ['^FFMA'] = 1 }, scope = 'loop' }", code))
    assert.equal(4, count("{ name = 'unit', markers = { ['^FFMA'] = 1, ['^MOV'] = 1 }, scope = 'loop' }", code))
  end)

  it("goes from the entry through a store, and through no loop", function()
    local code = "@P0 EXIT; @P0 BRA 6; STG.E.128; @P0 BRA 3; EXIT; MOV; MOV; MOV; MOV; STG.E.64; EXIT"
    assert.equal(4, count("{ name = 'unit', markers = { ['^STG'] = 4 }, in_bytes = true, scope = 'kernel' }", code))
  end)
end)

describe("the inspection of a kernel #emulator", function()
  it("finds doubles and 64-bit division", function()
    local function faults_in(fn, dtype)
      return faults_of(machine_code.of_source((gpu.translate(fn, { target = "cuda", args = { dtype } }))))
    end
    assert.same({ "doubles" }, faults_in(math.sqrt, "float64"))
    local source = 'extern "C" __global__ void lua_kernel(long long *a) { a[0] /= a[1]; }'
    assert.same({ "64-bit division" }, faults_of(machine_code.of_source(source)))
  end)

  it("finds spills and a stack frame", function()
    local source = [[
      extern "C" __global__ __launch_bounds__(1024, 2) void lua_kernel(volatile float *a) {
        float kept[48];
        for (int i = 0; i < 48; i++) kept[i] = a[i];
        for (int i = 0; i < 48; i++) a[i] = kept[47 - i];
      }]]
    assert.same({ "spills", "a stack frame" }, faults_of(machine_code.of_source(source)))
  end)
end)
