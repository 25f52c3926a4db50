local sweep = require("spec.support.math_sweep")

-- OpenCL's loosest limit, which is that of pow.
local ULPS = 16

describe("math functions, with unlike values in neighbouring lanes", function()
  for _, dtype in ipairs({ "float32", "float64" }) do
    it("are exact where Lua's are, in " .. dtype, function()
      assert.same({}, sweep.check(sweep.EXACT, dtype, 20000, 0))
    end)

    it("stay within OpenCL's limits in " .. dtype, function()
      assert.same({}, sweep.check(sweep.COMMON, dtype, 20000, ULPS))
    end)
  end
end)
