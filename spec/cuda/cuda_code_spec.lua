-- The machine code of the benchmarks' kernels, as launches generate them. All of them work in float32.
local code = require("bench.code")
local gpu = require("gpu")

local function faults_of(compiled)
  local faults = {}
  faults[#faults + 1] = compiled.spills > 0 and "spills" or nil
  faults[#faults + 1] = compiled.stack > 0 and "a stack frame" or nil
  faults[#faults + 1] = compiled.ptx:find("%.f64") and "doubles" or nil
  faults[#faults + 1] = (compiled.ptx:find("div%.[su]64") or compiled.ptx:find("rem%.[su]64")) and "64-bit division"
    or nil
  return faults
end

describe("the kernel of a benchmark #emulator", function()
  for _, row in ipairs(code.rows()) do
    it("is lean, and needs at most 1.25 times its twin's registers: " .. row, function()
      for _, source in ipairs(code.generated(row)) do
        for _, architecture in ipairs(code.architectures) do
          local ours, twin = code.inspect(source, architecture), code.twin(row, architecture)
          local where = ("sm_%d, %d registers against %d"):format(architecture, ours.registers, twin.registers)
          assert.same({}, faults_of(ours), where)
          assert.is_true(ours.registers <= 1.25 * twin.registers, where)
        end
      end
    end)
  end

  it("is lean where it has no twin: cache", function()
    for _, source in ipairs(code.generated("cache")) do
      for _, architecture in ipairs(code.architectures) do
        assert.same({}, faults_of(code.inspect(source, architecture)), "sm_" .. architecture)
      end
    end
  end)
end)

describe("the inspection of a kernel #emulator", function()
  it("finds doubles and 64-bit division", function()
    local function faults_in(fn, dtype)
      return faults_of(code.inspect(gpu.translate(fn, { target = "cuda", args = { dtype } }), 90))
    end
    assert.same({ "doubles" }, faults_in(math.sqrt, "float64"))
    local source = 'extern "C" __global__ void lua_kernel(long long *a) { a[0] /= a[1]; }'
    assert.same({ "64-bit division" }, faults_of(code.inspect(source, 90)))
  end)

  it("finds spills and a stack frame", function()
    local source = [[
      extern "C" __global__ __launch_bounds__(1024, 2) void lua_kernel(volatile float *a) {
        float kept[48];
        for (int i = 0; i < 48; i++) kept[i] = a[i];
        for (int i = 0; i < 48; i++) a[i] = kept[47 - i];
      }]]
    assert.same({ "spills", "a stack frame" }, faults_of(code.inspect(source, 90)))
  end)
end)
