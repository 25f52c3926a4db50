-- Softmax, work along a dimension, and selections by order.
local gpu = require("gpu")
local survey = require("spec.survey.survey")

local agrees, flat, in_rows = survey.agrees, survey.flat, survey.in_rows

describe("softmax #schedules #drivers", function()
  it(
    "holds rows in a warp's registers, and in a block's",
    agrees("floats", function(a)
      return in_rows(a, 100):softmax(), in_rows(a, 5000):log_softmax(), in_rows(a, 1000):logsumexp(2)
    end, survey.ROUNDED)
  )

  it(
    "takes rows that are longer, very short ones, and columns",
    agrees("floats", function(a)
      return in_rows(a, 10000):softmax(), in_rows(a, 3):softmax(), a[{ { 1, 20 } }]:softmax(1)
    end, survey.ROUNDED)
  )
end)

describe("a selection #schedules #drivers", function()
  it(
    "gathers and scatters along a dimension",
    agrees("indices floats", function(cells, values)
      return values:gather(cells, 1), values:gather(cells, 2), values:clone():scatter(cells, values, 2)
    end)
  )

  it(
    "scatters the extremes of floats and of bytes",
    agrees("indices floats bytes", function(cells, values, bytes)
      return gpu.ones(#cells):scatter(cells, values, "min"), gpu.zeros(#cells, "uint8"):scatter(cells, bytes, "max")
    end)
  )

  it(
    "finds the greatest, the distinct and what a mask picks",
    agrees("floats integers", function(a, integers)
      return select(2, flat(a):topk(10)), a[a:gt(0.9)], integers:unique({ return_inverse = true })
    end)
  )

  it(
    "draws integers",
    agrees("floats", function(a)
      return gpu.randint(1, 600, a.shape), gpu.randperm(a.count)
    end)
  )
end)
