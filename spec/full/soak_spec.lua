local soak = require("spec.support.soak")

describe("a million mixed operations #backends", function()
  it("keep host and device memory flat without collectgarbage", function()
    local host_growth, device_growth = soak(1000000)
    assert.is_true(host_growth < 8000, ("the process grew by %d kB"):format(host_growth))
    assert.is_true(device_growth < 8000, ("the device's peak grew by %.0f kB"):format(device_growth))
  end)
end)
