-- The rules of dense solves and factorizations. The gradient of a matrix that must be symmetric is symmetric too.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")
local lift = require("gpu.grad.rules.memory").lift
local linalg = require("gpu.linalg").functions
local products = require("gpu.grad.rules.products")
local record = require("gpu.grad.record")
local sequences = require("gpu.sequences")
local tape = require("gpu.grad.tape")

local min, unpack = math.min, table.unpack or rawget(_G, "unpack")
local define, keep, shaped, solve = record.define, tape.keep, common.shaped, linalg.solve

-- Values count as equal, or as 0, within this many roundings of the greatest. A slope would have no two right digits.
local ROUNDINGS = 128

local LAST = { dim = -1, keepdim = true }

---@param matrices gpu.Array
---@return gpu.Array
local function turned(matrices)
  return matrices:transpose(-2, -1)
end

---@param matrices gpu.Array
---@return gpu.Array
local function symmetric(matrices)
  return (matrices + turned(matrices)) / 2
end

local function over(numerator, denominator)
  return numerator == 0 and 0.0 or numerator / denominator
end

---@param numerators gpu.Array
---@param denominators gpu.Array
---@return gpu.Array with 0 wherever a numerator is
local function divided(numerators, denominators)
  return common.lazily(numerators.dtype, over, numerators, denominators)
end

---@param matrices gpu.Array
---@param side 1|2 rows or columns
---@param first integer
---@param last integer
---@return gpu.Array
local function part(matrices, side, first, last)
  return matrices[dimensions.range_along(#matrices.shape - 2 + side, first, last)]
end

---@param matrices gpu.Array
---@return integer rows
---@return integer columns
local function sizes(matrices)
  local shape = matrices.shape
  return shape[#shape - 1], shape[#shape]
end

---@param g? gpu.Array
---@param like gpu.Array
---@return gpu.Array
local function or_zeros(g, like)
  return g or core.zeros(like.shape, { dtype = like.dtype, device = like.device })
end

---@param a any
---@param b any
---@return any a
---@return any b
local function lift_both(a, b)
  a = lift(a, core.is_array(b) and b or nil)
  return a, lift(b, core.is_array(a) and a or nil)
end

---@param sides gpu.Array right-hand sides, their solutions, or the gradient of those
---@param are_vectors boolean
---@return gpu.Array
local function as_matrices(sides, are_vectors)
  return are_vectors and sides:unsqueeze(-1) or sides
end

---@param place? gpu.Place of b
---@param g gpu.Array matrices
local function add_to_sides(place, g)
  tape.add(place, place and #place.shape == 1 and g:squeeze(-1) or g)
end

define(linalg, "solve", function(call, a, b, ...)
  a, b = lift_both(a, b)
  local x = call(a, b, ...)
  if x.count == 0 then
    return x
  end
  local a_place, b_place, are_vectors = tape.place(a), tape.place(b), #b.shape == 1
  local kept_a, kept_x = keep(a), a_place and keep(x)
  return tape.derive(x, function(g)
    local adjoint = call(turned(kept_a), as_matrices(g, are_vectors))
    if a_place then
      products.add(a_place, a_place.shape, -adjoint --[[@as gpu.Array]], turned(as_matrices(kept_x, are_vectors)))
    end
    add_to_sides(b_place, adjoint)
  end)
end)

define(linalg, "cholesky", function(call, a, options, ...)
  a = lift(a)
  local factor = call(a, options, ...)
  local place, is_upper = common.place(a), options and options.upper
  if not place then
    return factor
  end
  local kept = keep(factor)
  return tape.derive(factor, function(g)
    local upper = is_upper and kept or turned(kept)
    local inner = upper:matmul((is_upper and turned(g) or g):tril())
    inner = (inner:tril() + inner:tril(-1)) / 2
    tape.add(place, symmetric(solve(upper, turned(solve(upper, inner)))))
  end)
end)

---The columns beyond the first k are any that complete the basis, so nothing may depend on them.
---@param call function
---@param g? gpu.Array
---@param k integer
---@return gpu.Array?
local function first_columns(call, g, k)
  if g and g.shape[#g.shape] > k and part(g, 2, k + 1, -1):any() then
    record.refuse(call, " by the vectors that only complete a basis", "they are not unique, so use the reduced form")
  end
  return g and part(g, 2, 1, k)
end

---@param call function
---@param q gpu.Array
---@param r gpu.Array
---@param g_q gpu.Array
---@param g_r gpu.Array
---@return gpu.Array gradient of a matrix with no more columns than rows
local function through_qr(call, q, r, g_q, g_r)
  local diagonal = r:tril():abs():max(-2)
  if diagonal:le(r:norm(-2) * (ROUNDINGS * floats[r.dtype].epsilon)):any() then
    record.refuse(call, " of a matrix whose first columns depend on each other", "its factors have no slope there")
  end
  local inner = r:matmul(turned(g_r)) - turned(g_q):matmul(q)
  return turned(solve(r, turned(g_q + q:matmul(inner:tril() + turned(inner:tril(-1))))))
end

define(linalg, "qr", function(call, a, options, ...)
  a = lift(a)
  local results = { call(a, options, ...) }
  local place = common.place(a)
  if not place then
    return unpack(results)
  end
  local m, n = sizes(a)
  local k, kept = min(m, n), results[2] and { keep(results[1]), keep(results[2]) } or { keep(a) }
  return unpack(tape.derive_all(results, function(gradients)
    local q, r, g_q, g_r = kept[1], kept[2], gradients[1], gradients[2]
    if not r then
      g_q, g_r, q, r = nil, g_q, call(q)
    end
    q, r = part(q, 2, 1, k), part(r, 1, 1, k)
    g_q, g_r = or_zeros(first_columns(call, g_q, k), q), or_zeros(g_r and part(g_r, 1, 1, k), r):triu()
    if n == k then
      tape.add(place, through_qr(call, q, r, g_q, g_r))
      return
    end
    -- The further columns of r are those of the matrix, times the transpose of q.
    local g, g_rest = core.allocate(q.device, q.dtype, place.shape), part(g_r, 2, k + 1, n)
    g_q = g_q + q:matmul(part(r, 2, k + 1, n)):matmul(turned(g_rest))
    part(g, 2, 1, k):assign(through_qr(call, q, part(r, 2, 1, k), g_q, part(g_r, 2, 1, k)))
    part(g, 2, k + 1, n):assign(q:matmul(g_rest))
    tape.add(place, g)
  end))
end)

---@param values gpu.Array
---@return gpu.Array up to which a value or a gap is only rounding
local function noise(values)
  return values:abs():max(LAST) * (ROUNDINGS * floats[values.dtype].epsilon)
end

---Raises if a vector that has a gradient shares its value with another, since it is then any of a whole space.
---@param call function
---@param values gpu.Array
---@param is_used gpu.Array for each value
---@return gpu.Array gaps whose element i, j is value j less value i
local function gaps_between(call, values, is_used)
  local gaps = values:unsqueeze(-2) - values:unsqueeze(-1)
  if gaps:abs():le(noise(values):unsqueeze(-1)):sum(-1):gt(1):logical_and(is_used):any() then
    record.refuse(call, " by the vectors of a repeated value", "they have no slope there")
  end
  return gaps
end

define(linalg, "eigh", function(call, a, ...)
  a = lift(a)
  local results = { call(a, ...) }
  local place = common.place(a)
  if not place then
    return unpack(results)
  end
  local kept = results[2] and { keep(results[1]), keep(results[2]) } or { keep(a) }
  return unpack(tape.derive_all(results, function(gradients)
    local values, vectors, g_vectors = kept[1], kept[2], gradients[2]
    if not vectors then
      values, vectors = call(values)
    end
    local left = vectors * or_zeros(gradients[1], values):unsqueeze(-2)
    if g_vectors then
      local inner = turned(vectors):matmul(g_vectors)
      local gaps = gaps_between(call, values, g_vectors:any(-2))
      left = left + vectors:matmul(divided(inner - turned(inner), 2 * gaps))
    end
    tape.add(place, symmetric(left:matmul(turned(vectors))))
  end))
end)

---@param call function
---@param u gpu.Array
---@param s gpu.Array
---@param v gpu.Array
---@param g_u gpu.Array
---@param g_v gpu.Array
---@return gpu.Array
local function through_singular_vectors(call, u, s, v, g_u, g_v)
  local is_used, row = g_u:any(-2):logical_or(g_v:any(-2)), s:unsqueeze(-2)
  local gaps = gaps_between(call, s, is_used)
  if s:le(noise(s)):logical_and(is_used):any() then
    record.refuse(call, " by the vectors of a singular value of 0", "they have no slope there")
  end
  local along_u, along_v = turned(u):matmul(g_u), turned(v):matmul(g_v)
  local of_u, of_v = along_u - turned(along_u), along_v - turned(along_v)
  local left = u:matmul(divided(of_u + of_v, 2 * gaps) + divided(of_u - of_v, 2 * (row + s:unsqueeze(-1))))
  local k = s.shape[#s.shape]
  left = sizes(u) > k and left + divided(g_u - u:matmul(along_u), row) or left
  local g = left:matmul(turned(v))
  return sizes(v) > k and g + u:matmul(turned(divided(g_v - v:matmul(along_v), row))) or g
end

define(linalg, "svd", function(call, a, ...)
  a = lift(a)
  local results = { call(a, ...) }
  local place = common.place(a)
  if not place then
    return unpack(results)
  end
  local k = min(sizes(a))
  local kept = results[2] and { keep(results[1]), keep(results[2]), keep(results[3]) } or { keep(a) }
  return unpack(tape.derive_all(results, function(gradients)
    local u, s, vh = kept[1], kept[2], kept[3]
    if not s then
      gradients, u, s, vh = { nil, gradients[1] }, call(u)
    end
    local g_u, g_v = first_columns(call, gradients[1], k), first_columns(call, gradients[3] and turned(gradients[3]), k)
    u, vh = part(u, 2, 1, k), part(vh, 1, 1, k)
    if gradients[2] then
      tape.add(place, (u * gradients[2]:unsqueeze(-2)):matmul(vh))
    end
    if g_u or g_v then
      tape.add(place, through_singular_vectors(call, u, s, turned(vh), or_zeros(g_u, u), or_zeros(g_v, turned(vh))))
    end
  end))
end)

---What the way back from gpu.lstsq knows. Its right-hand sides are matrices.
---@class gpu.Fit
---@field a gpu.Array
---@field b gpu.Array
---@field x gpu.Array
---@field rank integer|gpu.Array
---@field a_place? gpu.Place
---@field b_place? gpu.Place

---@param fit gpu.Fit
---@param g gpu.Array of x
---@param errors gpu.Array b less its fit
---@param inverse gpu.Array the pseudoinverse of a
local function through_fit(fit, g, errors, inverse)
  local g_b, place, m, n = turned(inverse):matmul(g), fit.a_place, sizes(fit.a)
  if place then
    products.add(place, place.shape, -g_b, turned(fit.x))
  end
  if place and m > n then
    products.add(place, place.shape, errors, turned(inverse:matmul(g_b)))
  elseif place and m < n then
    products.add(place, place.shape, turned(inverse):matmul(fit.x), turned(g - inverse:matmul(fit.a:matmul(g))))
  end
  add_to_sides(fit.b_place, g_b)
end

---@param call function
---@param fit gpu.Fit
---@param g_x? gpu.Array
---@param g_residuals? gpu.Array
---@param g_s? gpu.Array
local function through_lstsq(call, fit, g_x, g_residuals, g_s)
  local dtype, k = core.capacity(fit.a.device).widest, min(sizes(fit.a))
  fit.a = core.convert(fit.a, dtype)
  local u, s, vh = linalg.svd(fit.a)
  ---@cast s gpu.Array
  ---@cast vh gpu.Array
  local ranks = core.is_array(fit.rank) and (fit.rank --[[@as gpu.Array]]):unsqueeze(-1) or fit.rank
  local counts = sequences.range(1, k, 1, { dtype = "int64", device = s.device }):le(ranks)
  if fit.a_place and (g_x or g_residuals) and not counts:all() then
    record.refuse(call, " by a matrix of less than full rank", "the solution jumps where the rank changes")
  end
  local errors = fit.b - fit.a:matmul(fit.x)
  if g_x and g_x.count > 0 and k > 0 then
    through_fit(fit, g_x, errors, (turned(vh) * core.where(counts, 1 / s, 0):unsqueeze(-2)):matmul(turned(u)))
  end
  if g_residuals and errors.count > 0 then
    local shape = errors.shape
    shape[#shape - 1] = 1
    local g_b = 2 * errors * shaped(g_residuals, shape)
    add_to_sides(fit.b_place, g_b)
    if fit.a_place then
      products.add(fit.a_place, fit.a_place.shape, -g_b, turned(fit.x))
    end
  end
  if g_s then
    tape.add(fit.a_place, (u * g_s:unsqueeze(-2)):matmul(vh))
  end
end

define(linalg, "lstsq", function(call, a, b, options, ...)
  a, b = lift_both(a, b)
  local x, residuals, rank, s = call(a, b, common.plain(options), ...)
  local a_place, b_place, are_vectors = common.place(a), common.place(b), #b.shape == 1
  if not a_place and not b_place then
    return x, residuals, rank, s
  end
  local fit = { a = keep(a), b = keep(b), x = keep(x), rank = keep(rank), a_place = a_place, b_place = b_place }
  tape.derive_all({ x, residuals, a_place and s }, function(gradients)
    fit.b, fit.x = as_matrices(fit.b, are_vectors), as_matrices(fit.x, are_vectors)
    through_lstsq(call, fit, gradients[1] and as_matrices(gradients[1], are_vectors), gradients[2], gradients[3])
  end)
  return x, residuals, rank, s
end)
