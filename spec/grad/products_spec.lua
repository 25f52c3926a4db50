local differences = require("spec.support.differences")
local fails = require("spec.support.fails")
local gpu = require("gpu")

local check, sample = differences.check, differences.sample

local function product(a, b)
  return a:matmul(b)
end

describe("the gradient of a product #doubles", function()
  it("goes to both matrices", function()
    check(product, sample({ 2, 3 }), sample({ 3, 2 }, 2))
  end)

  it("goes to a vector and a matrix", function()
    check(product, sample({ 3 }), sample({ 3, 2 }, 2))
  end)

  it("is added up for a matrix that meets a stack", function()
    check(product, sample({ 2, 2, 3 }), sample({ 3, 2 }, 2))
  end)

  it("goes through a sparse matrix, even one that has been freed", function()
    check(function(x)
      local A = gpu.sparse({ 2, 3 }, { 2, 1, 1 }, { 1, 3, 2 }, { 2, -1, 0.5 }, "float64")
      return A:matmul(x), A:free()
    end, sample({ 3 }))
  end)

  it("refuses the entries of a sparse matrix", function()
    fails("gpu.grad has no rule for gpu.sparse", check, function(values)
      return gpu.sparse({ 1, 1 }, { 1 }, { 1 }, values)
    end, sample({ 1 }))
  end)
end)

describe("the gradient of a signal #doubles", function()
  it("goes to the signal and the weights of a convolution", function()
    check(function(a, weights)
      return a:convolve(weights, { border = "clamp" })
    end, sample({ 4 }), sample({ 2 }, 2))
  end)

  it("goes through Fourier transforms", function()
    check(function(x)
      return gpu.fft(gpu.irfft(gpu.rfft(x)))
    end, sample({ 4 }))
  end)
end)
