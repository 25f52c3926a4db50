-- Oclgrind's silence elsewhere counts for nothing unless it speaks here.
local child = require("spec.support.child")

local function report_of(body)
  local result = child.run(([[
    local a = require("gpu").zeros(4, "int32")
    a[2] = 1
    require("spec.support.portable")(%q):kernel("run", { "int32[]" }):launch({ grid = 1, block = 4 }, a)
    a:totable()
  ]]):format("KERNEL run(GLOBAL int *a) { SHARED int s[4]; int p[4]; " .. body .. " }"))
  child.output(result)
  return result.stderr
end

describe("Oclgrind #oclgrind #schedules", function()
  it("is silent about a right kernel, on a buffer that the host has changed in part", function()
    assert.equal("", report_of("p[1] = a[X]; s[X] = p[1]; BARRIER; a[X] = s[3 - X];"))
  end)

  it("reports an uninitialised value in shared or private memory", function()
    assert.matches("Uninitialized value", report_of("if (X) s[X] = 1; BARRIER; a[X] = s[3 - X];"))
    assert.matches("ninitialized value", report_of("p[0] = 1; if (p[a[X]]) a[X] = 2;"))
  end)

  it("reports a race", function()
    assert.matches("data race", report_of("s[X] = X; a[X] = s[3 - X];"))
  end)

  it("reports an access out of bounds", function()
    assert.matches("Invalid write", report_of("s[X + 1] = 1;"))
  end)
end)
