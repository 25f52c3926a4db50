local counts = require("spec.support.counts")
local doubles = require("spec.support.doubles")
local emulator = require("spec.support.cuda.emulator")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local oclgrind = require("spec.support.oclgrind")
local random = require("spec.support.random")
local systems = require("spec.support.algorithms.systems")

local function noise(count, dtype, is_centred)
  local generator, values, total = random.new(count), {}, 0
  for at = 1, count do
    values[at] = generator:fraction() - 0.25
    total = total + values[at]
  end
  for at = 1, is_centred and count or 0 do
    values[at] = values[at] - total / count
  end
  return gpu.array(values, dtype)
end

-- Holds the result against the residual in plain Lua, and gives the number of iterations.
local function solve(system, A, b, options)
  local x, info = gpu.cg(A, b, options)
  assert(x, info.message)
  local tolerance = options and options.tolerance or b.dtype == "float32" and 1e-5 or 1e-8
  assert.same({ b.shape, b.dtype, true }, { x.shape, x.dtype, info.converged })
  assert.is_true(info.residual <= tolerance)
  assert.near(system:residual(x, b), info.residual, tolerance / 20)
  return info.iterations, x
end

local function as_function(A)
  return function(v)
    return A:matmul(v:reshape(v.count)):reshape(v.shape)
  end
end

local function dense(rows)
  local system = systems.new(#rows)
  for i, row in ipairs(rows) do
    for j, value in ipairs(row) do
      system:add(i, j, value)
    end
  end
  return system
end

local AMG = { precondition = "amg" }

describe("gpu.cg #schedules #costly", function()
  it("solves with each preconditioner, and keeps the shape of b", function()
    local system = systems.grid(17)
    local A, b = system:sparse(), noise(17 * 17):reshape({ 17, 17 })
    local tolerance = oclgrind.or_least(1e-3, 0.3)
    local plain = solve(system, A, b, { tolerance = tolerance })
    assert.equal(plain, (solve(system, A, b, { tolerance = tolerance, precondition = "jacobi" })))
    assert.is_true(solve(system, A, b, { tolerance = tolerance, precondition = "amg" }) < plain / 4)
  end)
end)

describe("gpu.cg on a matrix of a few diagonals #schedules", function()
  it("solves whether or not they mirror each other exactly #doubles", function()
    local system = systems.new(1031)
    for row = 1, 1031 do
      system:add(row, row, 40)
      for _, step in ipairs({ 1, 37, 600 }) do
        if row + step <= 1031 then
          system:tie(row, row + step, 1 + row % 5)
          system:add(row, row + step, step == 37 and 2 ^ -13 or 0)
        end
      end
    end
    local A, b = system:sparse(), noise(1031)
    solve(system, A, b, { tolerance = oclgrind.or_least(1e-8, 0.01) })
  end)
end)

describe("gpu.cg", function()
  it("takes as many iterations as the matrix has distinct eigenvalues", function()
    local system = systems.new(500)
    for row = 1, 500 do
      system:add(row, row, 1 + row % 7)
    end
    local A, b = system:sparse(), noise(500)
    assert.equal(7, (solve(system, A, b)))
    assert.equal(1, (solve(system, A, b, { precondition = "jacobi" })))
    assert.equal(1, (solve(system, A, b, AMG)))
  end)

  it("takes a function for the matrix or the preconditioner, which gets the shape of b", function()
    local system = systems.grid(9)
    local A, b = system:sparse(), noise(81):reshape({ 3, 9, 3 })
    local plain = solve(system, A, b)
    assert.equal(plain, (solve(system, as_function(A), b)))
    local function quarter(r)
      assert.same({ 3, 9, 3 }, r.shape)
      return r / 4
    end
    assert.equal(plain, (solve(system, A, b, { precondition = quarter })))
    local out = gpu.empty(b.shape)
    local function into_out(fn)
      return function(v)
        return out:assign(fn(v))
      end
    end
    assert.equal(plain, (solve(system, into_out(as_function(A)), b, { precondition = into_out(quarter) })))
    local x = gpu.cg(function(v)
      return v
    end, { 1, 2 })
    assert.same({ 1, 2 }, x:totable())
  end)

  it("takes a dense matrix, as an array or a table", function()
    local rows = { { 4, 1, 0 }, { 1, 300, 2 }, { 0, 2, 0.5 } }
    solve(dense(rows), gpu.array(rows), noise(3))
    solve(dense(rows), rows, noise(3):reshape({ 3, 1 }), { precondition = "jacobi" })
    assert.equal(1, select(2, gpu.cg({ { 2, 0 }, { 0, 64 } }, { 1, 1 }, { precondition = "jacobi" })).iterations)
  end)

  it("starts from x0, and changes neither that nor b", function()
    local system = systems.grid(9)
    local A, b = system:sparse(), noise(81)
    local cold, x = solve(system, A, b)
    local _, rough = solve(system, A, b, { tolerance = 1e-4 })
    local before = rough:tobytes() .. b:tobytes()
    assert.is_true(solve(system, A, b, { x0 = rough }) < cold)
    assert.equal(0, (solve(system, A, b, { x0 = x:totable() })))
    assert.equal(before, rough:tobytes() .. b:tobytes())
  end)

  it("gives zeros for a b of zeros, and nothing for nothing", function()
    local x, info = gpu.cg(systems.grid(2):sparse(), { 0, 0, 0, 0 }, { x0 = { 1, 2, 3, 4 } })
    assert.same({ { 0, 0, 0, 0 }, 0, 0, true }, { x:totable(), info.iterations, info.residual, info.converged })
    assert.same({ 0 }, gpu.cg(gpu.sparse({ 0, 0 }, {}, {}, {}), {}).shape)
  end)

  it("solves for a b whose squares would overflow or vanish #doubles", function()
    for dtype, sizes in pairs({ float64 = { 1e-300, 1e-170, 1e300 }, float32 = { 1e-30, 1e30 } }) do
      for _, size in ipairs(sizes) do
        local x = gpu.cg(dense({ { 2, -1 }, { -1, 3 } }):sparse(dtype), { 0, 5 * size }):totable()
        assert.near(1, x[1] / size, 1e-5)
        assert.near(2, x[2] / size, 1e-5)
      end
    end
  end)

  it("makes three launches an iteration, and seldom waits #doubles", function()
    local A, b = systems.grid(24):sparse(), noise(24 * 24)
    local iterations = select(2, gpu.cg(A, b)).iterations
    assert.is_true(counts.launches(gpu.cg, A, b) <= 3 * iterations * 1.1 + 10)
    local downloads = 0
    for _, line in
      ipairs(gpu.profile(function()
        gpu.cg(A, b)
      end).lines)
    do
      downloads = downloads + (line.cost == "download" and line.calls or 0)
    end
    assert.is_true(downloads > 0 and downloads < iterations / 3)
  end)

  it("refuses arguments that do not fit", function()
    local A, b = systems.grid(2):sparse(), gpu.ones(4)
    fails("A must be a sparse matrix, a function, an array or a table, got nil", gpu.cg, nil, b)
    fails("b must be an array or a table, got 1", gpu.cg, A, 1)
    fails("b must hold numbers", gpu.cg, A, gpu.ones(4, "bool"))
    fails("A has the shape {4, 4}, so b needs 4 elements, and has the shape {3}", gpu.cg, A, { 1, 2, 3 })
    fails("square matrix, and has the shape {4, 2}", gpu.cg, gpu.sparse({ 4, 2 }, {}, {}, {}), b)
    fails("square matrix, and has the shape {4}", gpu.cg, b, b)
    fails("x0 must have the shape of b, {4}, got {1}", gpu.cg, A, b, { x0 = { 1 } })
    fails("too many arguments", gpu.cg, A, b, nil, 1e-3)
    fails("unknown option 'tol' for gpu.cg", gpu.cg, A, b, { tol = 1 })
    fails("'tolerance' must be a finite number from 0 up", gpu.cg, A, b, { tolerance = -1 })
    fails("'max_iterations' must be an integer", gpu.cg, A, b, { max_iterations = 1.5 })
    fails('"jacobi", "amg" or a function', gpu.cg, A, b, { precondition = "ilu" })
    fails("needs a matrix from gpu.sparse", gpu.cg, { { 1 } }, { 1 }, AMG)
    fails("divides by its diagonal", gpu.cg, print, b, { precondition = "jacobi" })
    fails("the function A must return an array, got nil", gpu.cg, function() end, b)
    fails("the preconditioner must return the shape of b, {4}, got {2, 2}", gpu.cg, A, b, {
      precondition = function(r)
        return r:reshape({ 2, 2 })
      end,
    })
    fails("its own trouble", gpu.cg, function()
      error("its own trouble")
    end, b)
  end)
end)

describe("gpu.cg without a solution", function()
  it("gives nil at the limit of iterations, and an estimate to go on from #doubles", function()
    local system = systems.grid(9)
    local A, b = system:sparse(), noise(81)
    local x, info = gpu.cg(A, b, { max_iterations = 5 })
    assert.same({ nil, false, 5 }, { x, info.converged, info.iterations })
    assert.near(system:residual(info.estimate, b), info.residual, 1e-12)
    assert.matches("did not converge.* after 5 iterations.*raise max_iterations", tostring(info))
    solve(system, A, b, { x0 = info.estimate })
    assert.equal(0, select(2, gpu.cg(A, b, { max_iterations = 0 })).iterations)
  end)

  it("goes by the true residual, which float32 cannot bring as low as the running one #doubles", function()
    local system = systems.grid(16)
    local A, b = system:sparse("float32"), gpu.ones(256, "float32")
    solve(system, A, b)
    for _, precondition in ipairs({ "jacobi", "amg" }) do
      local x, info = gpu.cg(A, b, { tolerance = 1e-7, precondition = precondition })
      assert.is_nil(x)
      assert.near(system:residual(info.estimate, b), info.residual, 1e-9)
      assert.is_true(info.residual < 4e-6 and info.iterations < 150)
      assert.matches("stopped falling in float32.*use float64", info.message)
    end
  end)

  it("sees the residual that a dense product in float32 rounds away #doubles", function()
    local x, info = gpu.cg(gpu.array({ { 3, 0 }, { 0, 3 } }, "float32"), { 1, 1 }, { tolerance = 1e-9 })
    assert.is_nil(x)
    assert.near(2 ^ -25, info.residual, 1e-15)
  end)

  it("stops by itself at a tolerance of 0 #doubles", function()
    local x, info = gpu.cg(systems.grid(9):sparse(), noise(81), { tolerance = 0 })
    assert.is_true(x == nil and info.residual < 1e-14 and info.iterations < 300)
  end)

  it("names the entries that make a matrix unfit", function()
    for text, rows in pairs({
      ["not symmetric: A[1][2] is 1, and A[2][1] is 0"] = { { 2, 1 }, { 0, 2 } },
      ["not positive definite: A[2][2] is -2"] = { { 2, 1 }, { 1, -2 } },
      ["not positive definite: A[1][2] is 3, which outweighs 1 and 4"] = { { 1, 3 }, { 3, 4 } },
      ["not finite: A[1][2] is inf"] = { { 2, math.huge }, { 1, 2 } },
    }) do
      fails(text, gpu.cg, dense(rows):sparse(), { 1, 2 })
    end
    fails("not positive definite: A[2][2] is -2", gpu.cg, { { 2, 1 }, { 1, -2 } }, { 1, 2 })
  end)

  it("finds out an indefinite matrix whose entries look sound", function()
    local system = systems.grid(14)
    for row = 1, 196 do
      system:add(row, row, -0.5)
    end
    local A, b = system:sparse(), noise(196)
    for _, precondition in ipairs({ "jacobi", "amg" }) do
      fails("the matrix is not positive definite", gpu.cg, A, b, { precondition = precondition })
    end
    fails("the matrix is not positive definite", gpu.cg, as_function(A), b)
    fails("the preconditioner is not positive definite", gpu.cg, systems.grid(14):sparse(), b, {
      precondition = function(r)
        return r / -4
      end,
    })
  end)

  it("finds out a function or a dense matrix that is not symmetric", function()
    local system = systems.grid(9)
    for row = 1, 80 do
      system:add(row, row + 1, 2)
      system:add(row + 1, row, -2)
    end
    fails("not symmetric", gpu.cg, as_function(system:sparse()), noise(81))
    fails("not symmetric", gpu.cg, { { 2, 1, 0 }, { 0, 2, 1 }, { 0, 0, 2 } }, { 1, 2, 3 })
  end)

  it("reports NaN", function()
    local A = systems.grid(2):sparse()
    fails("b holds NaN", gpu.cg, A, { 1, 0 / 0, 1, 1 })
    fails("NaN or an infinity came up", gpu.cg, A, gpu.ones(4), { x0 = { 1, 0 / 0, 1, 1 } })
    fails("NaN or an infinity came up in iteration 1", gpu.cg, function(v)
      return v / 0
    end, gpu.ones(4))
  end)
end)

describe("gpu.cg on a singular matrix", function()
  local function uneven(i, j)
    return 1 + (i * j % 8) / 8
  end

  for _, dtype in ipairs({ "float64", "float32" }) do
    it("solves a Neumann problem whose b adds up to 0, in " .. doubles.tagged(dtype), function()
      for _, side in ipairs({ 6, 20, 33 }) do
        local system = systems.grid(side, true, uneven)
        local A, b = system:sparse(dtype), noise(side * side, dtype, true)
        solve(system, A, b)
        assert.is_true(solve(system, A, b, AMG) <= 12)
      end
    end)
  end

  it("comes as near as rounding allows with multigrid, and keeps the mean of x0 #doubles", function()
    local system = systems.grid(20, true, function(i, j)
      return 1 + math.sin(i * j) / 3
    end)
    local b, x0 = noise(400, "float64", true), gpu.ones(400)
    local _, info = gpu.cg(system:sparse(), b, { precondition = "amg", tolerance = 1e-15, x0 = x0 })
    assert.is_true(info.residual < 1e-14)
    local total = 0
    for _, value in ipairs(info.estimate:totable()) do
      total = total + value
    end
    assert.near(400, total, 1e-9)
  end)

  it("says what to do if b does not add up to 0", function()
    local A, b = systems.grid(6, true):sparse(), noise(36)
    fails("solve for b - b:mean()", gpu.cg, A, b)
    -- Rounding decides whether the iteration breaks down or stalls.
    fails("b is outside its range", function()
      local x, info = gpu.cg(as_function(A), b)
      assert(x, info.message)
    end)
  end)

  it("names the dtypes if the rows add up to 0 only in float32, and b is float64 #doubles", function()
    local system = systems.grid(6, true)
    -- As rounding might. Had it gone the other way, the matrix would be positive definite.
    for at = 1, 18 do
      system:add(at, at, -2 ^ -22)
    end
    fails(
      "A is float32 and b is float64",
      gpu.cg,
      system:sparse("float32"),
      gpu.linspace(-1, 1, 36, "float64"),
      { tolerance = 1e-12 }
    )
  end)

  it("takes separate floating parts, and empty rows", function()
    local system, b = systems.new(1000), {}
    for first = 1, 1000, 5 do
      for row = first, first + 2 do
        system:tie(row, row + 1, row / 7)
      end
      b[first], b[first + 1], b[first + 2], b[first + 3], b[first + 4] = 1, 2, 0, -3, 0
    end
    assert.is_true(solve(system, system:sparse(), gpu.array(b), AMG) <= 12)
    b[5], b[10] = 1, -1
    fails("b is outside its range", gpu.cg, system:sparse(), b, AMG)
  end)
end)

describe("gpu.cg with multigrid", function()
  it("reaches 1e-8 on Poisson's equation in at most 25 iterations #long #doubles", function()
    for _, side in ipairs(emulator.is_in_use and { 64 } or { 64, 100, 128, 256 }) do
      local system = systems.grid(side)
      assert.is_true(solve(system, system:sparse(), gpu.ones({ side, side }), AMG) <= 25)
    end
  end)

  it("copes with jumps and with anisotropy #doubles", function()
    for _, conductance in ipairs({
      function(i, j)
        return (math.floor(i / 7) + math.floor(j / 7)) % 2 == 0 and 1e4 or 1
      end,
      function(_, _, is_vertical)
        return is_vertical and 1e-3 or 1
      end,
    }) do
      local system = systems.grid(30, false, conductance)
      assert.is_true(solve(system, system:sparse(), noise(900), AMG) <= 25)
    end
  end)

  it("is set up once for a matrix, and stays small on a random graph with a hub #doubles", function()
    local generator, system = random.new(1), systems.new(3000)
    for row = 2, 3000 do
      system:tie(row, generator:integer(1, row - 1), 1)
      system:tie(row, generator:integer(1, row - 1), 1)
      system:tie(row, 1, 1 / 64)
    end
    system:add(1, 1, 1)
    local A, b = system:sparse(), noise(3000)
    local options = { precondition = "amg", tolerance = 1e-3 }
    assert.is_true(counts.uploaded(solve, system, A, b, options) < 5 * 12 * A.nonzeros)
    assert.is_true(counts.uploaded(gpu.cg, A, b, options) < 1000)
  end)
end)
