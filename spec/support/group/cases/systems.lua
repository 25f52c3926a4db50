local algorithms = require("spec.support.group.algorithms")
local gpu = require("gpu")
local check, sample = algorithms.check, algorithms.sample

-- A chain of springs, whose ends are joined if `is_ring`. `shift` is added to the diagonal.
local function chain(count, shift, is_ring, dtype)
  local rows, columns, values = {}, {}, {}
  local function add(row, column, value)
    rows[#rows + 1], columns[#rows + 1], values[#rows + 1] = row, column, value
  end
  for i = 1, count do
    local j = i % count + 1
    add(i, i, shift * (1 + i % 3))
    for _, entry in ipairs((is_ring or i < count) and { { i, i, 1 }, { j, j, 1 }, { i, j, -1 }, { j, i, -1 } } or {}) do
      add(entry[1], entry[2], entry[3])
    end
  end
  return gpu.sparse({ count, count }, rows, columns, values, dtype)
end

local function weighed(x)
  return (x * sample(x.shape, nil, 5)):sum()
end

for _, count in ipairs({ 2, 1000 }) do
  for _, is_ring in ipairs({ false, true }) do
    local label = (" of %d, %s"):format(count, is_ring and "in a ring" or "banded")
    local function make()
      return chain(count, 1, is_ring), sample({ count })
    end
    check("a sparse product" .. label, make, function(A, x)
      return A:matmul(x), A:matmul(x:unsqueeze(2) * gpu.array({ { 1, 2 } })), A.shape, A.nonzeros, A.device == x.device
    end, { sends = 300 })
    check("its gradient" .. label, make, function(A, x)
      return gpu.grad(function(v)
        return weighed(A:matmul(v * v))
      end)(x)
    end, { sends = 300 })
    for _, precondition in ipairs({ false, "jacobi", "amg" }) do
      check(("cg with %s%s"):format(precondition, label), make, function(A, b)
        local x, info = gpu.cg(A, b, { precondition = precondition or nil, x0 = b / 3 })
        return x, info.iterations, info.converged, info.residual < 1e-8
      end, { sends = precondition ~= "amg" and 3000 or nil })
      check(("the gradient of cg with %s%s"):format(precondition, label), make, function(A, b)
        return gpu.grad(function(v)
          local x = gpu.cg(A, v * v, { precondition = precondition or nil })
          A:free()
          return weighed(x)
        end)(b)
      end, { tolerance = 1e-7 })
    end
  end
end

check("a matrix from arrays, with empty rows", function()
  local places = gpu.array({ { 1, 1 }, { 7, 2 } }, "int32")
  return gpu.sparse({ 7, 9 }, places, places + 2, sample({ 4 }, "float32")), sample({ 9 }, "int8")
end, function(A, x)
  return A:matmul(x), A:matmul(x:totable()), A:matmul(x[{ { -1, 1, -1 } }]), A.dtype, tostring(A)
end)

check("cg in float32, on a grid", function()
  return chain(35, 1, false, "float32"), sample({ 7, 5 }, "float32")
end, function(A, b)
  return (gpu.cg(A, b, { precondition = "jacobi" }))
end)

check("cg on a singular matrix", function()
  local b = sample({ 20 })
  return chain(20, 0, true), b - b:mean()
end, function(A, b)
  return gpu.cg(A, b), (gpu.cg(A, 0 * b))
end, { tolerance = 1e-7 })

check("cg that gives up", function()
  return chain(50, 0.01), sample({ 50 })
end, function(A, b)
  local x, info = gpu.cg(A, b, { max_iterations = 4 })
  return x == nil, info.estimate, info.message, info.residual
end)

local function dense()
  local root = sample({ 7, 7 })
  return root:matmul(root:transpose()) + gpu.eye(7), sample({ 7 })
end

check("cg on a dense matrix", dense, function(A, b)
  return gpu.cg(A, b), gpu.cg(A, b:totable(), { precondition = "jacobi" }), (gpu.cg(A:totable(), b))
end, { tolerance = 1e-7 })

check(
  "its gradient",
  dense,
  gpu.grad(function(A, b)
    return weighed(gpu.cg(A, b))
  end),
  { tolerance = 1e-6 }
)

local function solve_stencil(b, stiffness, shift)
  local function stencil(u)
    return gpu.generate(u.shape, function(i, j)
      local above, below = u[i - 1] and u[i - 1][j] or 0, u[i + 1] and u[i + 1][j] or 0
      return (stiffness[i][j] + shift) * u[i][j] - above - below
    end)
  end
  return gpu.cg(stencil, b, {
    precondition = function(r)
      return r / stiffness
    end,
  })
end

local function field()
  return sample({ 301, 2 }), sample({ 301, 2 }, nil, 1) + 4, 0.5
end

check("cg on a function", field, function(...)
  local x, info = solve_stencil(...)
  return x, info.iterations
end, { sends = 3000 })

check(
  "its gradient, also by what it captures",
  field,
  gpu.grad(function(...)
    return weighed((solve_stencil(...)))
  end),
  { sends = 9000, tolerance = 1e-7 }
)

-- stylua: ignore start
for index, call in ipairs({
  function(A, b) return A:matmul(b[{ { 2, -1 } }]) end,
  function(A) return A:matmul("x") end,
  function(A, b) A:free() return A:matmul(b) end,
  function(A, b) A:free() return gpu.cg(A, b) end,
  function() return gpu.sparse({ 2, 2 }, { 3 }, { 1 }, { 1 }) end,
  function(A, b) return gpu.cg(A, b, { tolerance = -1 }) end,
  function(A, b) return gpu.cg(A, b / 0) end,
  function(_, b) return gpu.cg(chain(7, 0, true), b + 1) end,
  function(_, b) return gpu.cg(chain(7, -5), b) end,
  function() return gpu.cg(gpu.sparse({ 2, 2 }, { 1, 1, 2 }, { 1, 2, 2 }, { 2, 1e-3, 2 }), { 1, 2 }) end,
  function(_, b) return gpu.cg(function(u) return -u end, b) end,
  function(_, b) return gpu.cg(function(u) return u[{ { 1, 2 } }] end, b) end,
  function(_, b) return gpu.cg(sample({ 7, 7 }) + 9 * gpu.eye(7), b) end,
}) do
  check("wrong system " .. index, function() return chain(7, 1), sample({ 7 }) end, call, { fails = true })
end
-- stylua: ignore end

check("a gradient by the entries of a sparse matrix", function()
  return sample({ 2 })
end, function(values)
  return (
    pcall(
      gpu.grad(function(v)
        return gpu.sparse({ 2, 2 }, { 1, 2 }, { 1, 2 }, v):matmul({ 1, 2 }):sum()
      end),
      values
    )
  )
end)
