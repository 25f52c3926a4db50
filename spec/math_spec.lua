local gpu = require("gpu")
local sweep = require("spec.support.math_sweep")

-- OpenCL's loosest limit, which is that of pow.
local ULPS = 16

-- Where the functions are our own, as kernels/cpu_math.prelude has them.
local is_cpu = gpu.device().kind == "cpu"

describe("math functions, with unlike values in neighbouring lanes", function()
  for _, dtype in ipairs({ "float32", "float64" }) do
    it("are exact where Lua's are, in " .. dtype, function()
      assert.same({}, sweep.check(sweep.EXACT, dtype, 20000, 0))
    end)

    it("stay within OpenCL's limits in " .. dtype, function()
      assert.same({}, sweep.check(sweep.COMMON, dtype, 20000, ULPS))
      assert.same({}, sweep.check(sweep.OWN, dtype, 20000, is_cpu and 1.5 or ULPS))
    end)

    it("keep their special values, and on a CPU their exact ones, in " .. dtype, function()
      local tiny = dtype == "float32" and 2 ^ -140 or 2 ^ -1060
      local xs, ys, inf = {}, {}, math.huge
      for _, x in ipairs({ 0, -1 / inf, 1, -1, 2, -2, 3, 10, 0.5, 9, 1.5, inf, -inf, 0 / 0, tiny, 1000, -1000 }) do
        for _, y in ipairs({ 0, 1, 2, 3, 10, 0.5, -1, -2, inf, -inf, 0 / 0, 2000 }) do
          xs[#xs + 1], ys[#ys + 1] = x, y
        end
      end
      assert.same({}, sweep.check_values(sweep.OWN, dtype, xs, ys, is_cpu and 1.5 or ULPS, is_cpu))
    end)
  end
end)
