local soak = require("spec.support.soak")

describe("a million mixed operations #backends", function()
  it("keep host and device memory flat without collectgarbage", function()
    local growth = soak(1000000)
    assert.is_true(growth.host < 8000, ("the process grew by %d kB"):format(growth.host))
    assert.is_true(growth.device < 8000, ("the device's peak grew by %.0f kB"):format(growth.device))
  end)
end)
