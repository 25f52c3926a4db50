-- One case for each way in which an algorithm works on the parts. A gather of the matrix would send 9,632 bytes.
local algorithms = require("spec.support.group.algorithms")
local gpu = require("gpu")
local check, sample = algorithms.check, algorithms.sample

local function on_matrix(name, sends, call)
  check(name, function()
    return sample({ 301, 6 }):clone()
  end, call, { sends = sends })
end

on_matrix("reductions", 600, function(a)
  return a:sum(), a:sum(1), a:sum(2), a:max()
end)

on_matrix("a scan", 300, function(a)
  return a:cumsum(1)
end)

on_matrix("a transpose times a matrix", 600, function(a)
  return a:transpose():matmul(a)
end)

on_matrix("a convolution that wraps", 300, function(a)
  return a:convolve({ 1, 2.5, 3 }, { border = "wrap" })
end)

check(
  "the gradient of a maximum, with ties on several members and fewer rows than those",
  function()
    return gpu.array({ { 5, 5, 1 }, { 2, 5, 0 } })
  end,
  gpu.grad(function(a)
    return a:max()
  end)
)

check("a solve with a banded matrix", function()
  local rows, columns, values = {}, {}, {}
  for i = 1, 301 do
    for j = math.max(i - 1, 1), math.min(i + 1, 301) do
      rows[#rows + 1], columns[#rows + 1], values[#rows + 1] = i, j, i == j and 4 or -1
    end
  end
  return gpu.sparse({ 301, 301 }, rows, columns, values), sample({ 301 })
end, function(A, b)
  local x, info = gpu.cg(A, b)
  return x, info.iterations
end, { sends = 1000 })
