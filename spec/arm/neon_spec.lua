-- For tools/test-arm.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")

-- Gives the instructions of the one kernel that the statement builds.
local function instructions_of(statement)
  return files.with_folder(function(folder)
    local script = '#!/bin/sh\n%s "$@" && objdump -d --no-show-raw-insn "$3" >%s/listing\n'
    files.write(folder .. "/cc", script:format(files.quote(os.getenv("LUA_GPU_CC") or "cc"), files.quote(folder)))
    child.output(child.shell("chmod +x " .. files.quote(folder .. "/cc")))
    local source = [[
      local gpu = require("gpu")
      local f, d, b = gpu.zeros(999, "float32"), gpu.zeros(999, "float64"), gpu.zeros(999, "uint8")
      local result = %s
      result:totable()
    ]]
    local env = { LUA_GPU_CC = folder .. "/cc", LUA_GPU_CACHE = "off" }
    child.output(child.run(source:format(statement), { env = env }))
    return files.read(folder .. "/listing")
  end)
end

describe("ARM #native", function()
  it("is where these specs run", function()
    assert.matches(", neon$", gpu.device().name)
  end)

  -- Each has a call, and the instructions that it must have on whole registers.
  local KERNELS = {
    ["fused sums, roots and rounding"] = {
      "gpu.map(function(x) return math.sqrt(x * x + 2) + math.floor(x) * 0.5 - math.ceil(x) end, f)",
      "fml[as]\tv%d+%.4s fsqrt\tv%d+%.4s frintm\tv%d+%.4s frintp\tv%d+%.4s",
    },
    ["an exponential"] = { "gpu.map(math.exp, f)", "fmla\tv%d+%.4s" },
    ["a loop that lanes leave one by one"] = {
      "gpu.map(function(c) local z, n = 0.5, 0 while n < 99 and z < 4 do z, n = z * z + c, n + 1 end return n end, f)",
      "xtn\tv%d+%.4h",
    },
    ["bytes that become floats, and back"] = {
      'gpu.map(function(x) return math.floor(math.min(x * 0.7, 99)) end, b, { dtype = "uint8", float = "float32" })',
      "uxtl2?\tv%d+%.8h [su]cvtf\tv%d+%.4s fcvtzs\tv%d+%.4s",
    },
  }
  for name, kernel in pairs(KERNELS) do
    it("keeps the lanes in registers for " .. name, function()
      local listing = instructions_of(kernel[1])
      for instruction in kernel[2]:gmatch("[^ ]+") do
        assert.matches(instruction, listing)
      end
      assert.not_matches("mov\t[^\n]*%.[bhs]%[[23]%]", listing)
    end)
  end

  local EXTREMES = {
    int8 = { -128, 127 },
    uint8 = { 0, 255 },
    int16 = { -32768, 32767 },
    uint16 = { 0, 65535 },
    int32 = { -2147483648, 2147483647 },
    uint32 = { 0, 4294967295 },
    int64 = { -9007199254740991, 9007199254740991 },
    float32 = { -2 ^ 40, 2 ^ 40 },
    float64 = { -2 ^ 52, 2 ^ 52 },
  }
  for from, extremes in pairs(EXTREMES) do
    it(("converts lanes of %s to every dtype as the host does"):format(from), function()
      local list = {}
      for i = 1, 200 do
        local number = extremes[i % 2 + 1] / 1.2 ^ math.floor((i - 1) / 2)
        list[i] = from:find("int") and math.floor(number) or number
      end
      local a = gpu.array(list, from)
      list = a:totable()
      for to in pairs(EXTREMES) do
        local expected = {}
        for i, number in ipairs(list) do
          expected[i] = gpu[to](number)
        end
        assert.same(expected, gpu.map(gpu[to], a, { dtype = to }):totable(), to)
      end
    end)
  end
end)
