-- The operations that random programs for groups are made of. Builds take most of the time, so the functions are fixed,
-- and only their numbers, shapes and views vary. Each keeps its arrays to small whole numbers, whose sums are exact in
-- any order.
local abs, floor, max, min, random, sin = math.abs, math.floor, math.max, math.min, math.random, math.sin
local gm = require("gpu.math")
local gpu = require("gpu")
local ipairs = ipairs

local pool = {}

---The digits of a cheap hash, made on the host.
function pool.fresh(shape, salt)
  local function nest(dimension)
    local list = {}
    for index = 1, shape[dimension] do
      salt = (salt * 37 + 11) % 1009
      list[index] = dimension < #shape and nest(dimension + 1) or salt % 61
    end
    return list
  end
  return gpu.array(nest(1))
end

-- Each of these gives a function of the indices. `x` has as many dimensions as the name's last digit says.

function pool.nil_border1(x, _, c)
  return function(i)
    return ((x[i - 1] or 3) + c * (x[i] or 5) + 2 * (x[i + 2] or 7)) % 61
  end
end

function pool.shifted1(x, r, c)
  return function(i)
    return ((x[i + r] or i) + c) % 61
  end
end

function pool.clamped1(x, r, c)
  return function(i)
    return (x[min(max(i - r, 1), #x)] + c * x[max(min(i + 1, #x), 1)]) % 61
  end
end

function pool.modulo1(x, r, c)
  local n = #x
  return function(i)
    return (x[(i - 1 - r) % n + 1] + c * x[i % n + 1]) % 61
  end
end

function pool.wrapped_by_if1(x, _, c)
  return function(i)
    local before, after = i - 1, i + 1
    if before < 1 then
      before = before + #x
    end
    if after > #x then
      after = 1
    end
    return ((x[before] or 1) + c * x[after]) % 61
  end
end

function pool.wrapped_by_or1(x, _, c)
  local n = #x
  return function(i)
    return ((x[i == 1 and n or i - 1] or 2) + c * x[i < n and i + 1 or 1]) % 61
  end
end

function pool.mirrored1(x, r, c)
  local n = #x
  return function(i)
    return ((x[abs(i - 1 - r) + 1] or 4) + c * (x[n - abs(n - i - 1)] or 6)) % 61
  end
end

function pool.loop1(x, r, c)
  return function(i)
    local sum = 0
    for d = -r, r do
      sum = sum + (d + c) * (x[i + d] or 1)
    end
    return sum % 61
  end
end

function pool.wrapped_loop1(x, r, c)
  return function(i)
    local sum = 0
    for k = i + r, i - r, -1 do
      sum = sum + (k + c) * x[(k - 1) % #x + 1]
    end
    return sum % 61
  end
end

function pool.offsets1(x, r, c)
  local offsets = { r, -1, 2 }
  return function(i)
    local sum = c
    for k, d in ipairs(offsets) do
      sum = sum + k * (x[i + d] or 1)
    end
    return sum % 61
  end
end

function pool.far1(x, r, c)
  local n = #x
  return function(i)
    local sum = c
    for k = 1, 6 do
      sum = sum + k * x[(i + k * k * r) % n + 1]
    end
    return sum % 61
  end
end

function pool.restricted1(x, _, c)
  return function(i)
    return ((x[2 * i - 1] or 1) + c * (x[2 * i] or 2)) % 61
  end
end

function pool.prolonged1(x, _, c)
  return function(i)
    return ((x[floor(i / 2)] or 1) + c * (x[floor((i + 1) / 2)] or 2)) % 61
  end
end

function pool.indirect1(x, _, c)
  return function(i)
    return (x[floor(x[#x - (i - 1) % #x]) % #x + 1] + c) % 61
  end
end

function pool.random1(x, r, _)
  return function(i)
    return (random(40) + (x[i + r] or random(5))) % 61
  end
end

function pool.nil_border2(x, r, c)
  return function(i, j)
    local above, below = x[i - 1], x[i + r]
    return ((above and above[j] or 1) + c * (below and below[j + 1] or 2)) % 61
  end
end

function pool.modulo2(x, r, c)
  local n, m = x.shape[1], x.shape[2]
  return function(i, j)
    return (x[(i - 2) % n + 1][(j - 1) % m + 1] + c * x[(i + r) % n + 1][j % m + 1]) % 61
  end
end

function pool.clamped_loop2(x, r, c)
  return function(i, j)
    local sum = c
    for k = max(i - r, 1), min(i + r, #x) do
      sum = sum + k * x[k][min(j, #x[k])]
    end
    return sum % 61
  end
end

function pool.crossed2(x, _, c)
  return function(i, j)
    return ((x[j] and x[j][i] or 9) + c) % 61
  end
end

function pool.vector2(x, r, c)
  return function(i, j)
    local at = gm.vec2(i, j) + gm.vec2(r, 1)
    return ((x[at.x] and x[at.x][at.y] or 8) + c) % 61
  end
end

function pool.random2(x, _, _)
  return function(i, j)
    return (random(50) + (x[i] and x[i][j] or 0)) % 61
  end
end

function pool.seven3(x, r, c)
  local n = #x
  return function(i, j, k)
    local before, after = x[(i - 2) % n + 1][j], x[max(min(i + r, n), 1)][j + 1]
    return ((before and before[k] or 1) + c * (after and after[k - 1] or 2)) % 61
  end
end

-- Each of these gives a function for gpu.each, which writes to `y`, and reads `x` at its own indices.

function pool.store_shifted1(y, x, r, c)
  return function(i)
    if i + r >= 1 and i + r <= #y then
      y[i + r] = (x[i] + c) % 61
    end
  end
end

function pool.store_wrapped1(y, x, r, c)
  return function(i)
    if i <= #y then
      y[(i + r) % #y + 1] = (x[i] * c) % 61
    end
  end
end

function pool.store_reversed1(y, x, _, c)
  return function(i)
    if i <= #y then
      y[#y + 1 - i] = (x[i] + c * y[#y + 1 - i]) % 61
    end
  end
end

function pool.store_finer1(y, x, _, c)
  return function(i)
    if 2 * i <= #y then
      y[2 * i - 1], y[2 * i] = x[i], c % 61
    end
  end
end

function pool.store_chosen1(y, x, _, c)
  return function(i)
    if x[i] > 30 and i <= #y then
      y[i] = (y[i] + c) % 61
    end
  end
end

function pool.store_together1(y, x, _, _)
  return function(i)
    local k = floor(x[i]) % #y + 1
    y[k] = k % 61
  end
end

function pool.red_black1(y, x, r, c)
  return function(i)
    if i <= #y and i % 2 == r % 2 then
      y[i] = ((y[i - 1] or 1) + c * (y[i + 1] or 2) + x[i]) % 61
    end
  end
end

function pool.add_near1(y, x, r, c)
  return function(i)
    for k = max(i - 1, 1), min(i + r, #y) do
      y[k] = y[k] + c * x[i]
    end
  end
end

function pool.add_wrapped1(y, x, r, _)
  return function(i)
    local a, b = (i - 1) % #y + 1, (i + r) % #y + 1
    y[a] = y[a] + x[i]
    y[b] = y[b] - 2 * x[i]
  end
end

function pool.add_anywhere1(y, x, _, c)
  return function(i)
    local k = floor(x[i]) % #y + 1
    y[k] = y[k] + c * x[i]
  end
end

function pool.add_atomically1(y, x, r, _)
  local atomic_add = gpu.atomic_add
  return function(i)
    atomic_add(y, floor((i + r) / 3) % #y + 1, x[i])
  end
end

function pool.least1(y, x, r, _)
  return function(i)
    local k = floor(x[i] + r) % #y + 1
    y[k] = min(y[k], x[i])
  end
end

function pool.greatest1(y, x, r, _)
  return function(i)
    for k = max(i - r, 1), min(i + 1, #y) do
      if x[i] > y[k] then
        y[k] = x[i]
      end
    end
  end
end

function pool.red_black2(y, x, r, c)
  local n, m = y.shape[1], y.shape[2]
  return function(i, j)
    if i <= n and j <= m and (i + j + r) % 2 == 0 then
      y[i][j] = ((y[i - 1] and y[i - 1][j] or 1) + c * (y[i + 1] and y[i + 1][j] or 2) + x[i][j]) % 61
    end
  end
end

function pool.store_shifted2(y, x, r, c)
  local n, m = y.shape[1], y.shape[2]
  return function(i, j)
    if i + r >= 1 and i + r <= n and j <= m then
      y[i + r][j] = (x[i][j] + c) % 61
    end
  end
end

function pool.add_rows2(y, x, r, c)
  local n, m = y.shape[1], y.shape[2]
  return function(i, j)
    local row, column = y[(j + r) % n + 1], i % m + 1
    row[column] = row[column] + c * x[i][j]
  end
end

function pool.add_near2(y, x, _, c)
  local n, m = y.shape[1], y.shape[2]
  return function(i, j)
    local row, column = y[min(floor(i / 2) + 1, n)], min(j, m)
    row[column] = row[column] + c * x[i][j]
  end
end

function pool.store_wrapped3(y, x, r, c)
  local n, m, l = y.shape[1], y.shape[2], y.shape[3]
  return function(i, j, k)
    if i <= n and j <= m and k <= l then
      y[(i + r) % n + 1][j][k] = (x[i][j][k] + c) % 61
    end
  end
end

-- Functions of elements

function pool.mix(c)
  return function(u, v)
    return (u + c * v) % 61
  end
end

function pool.mix_at_random(_)
  return function(u, v)
    return (u + v + random(9)) % 61
  end
end

function pool.rough(u)
  return sin(u) + random()
end

function pool.beside(x, c)
  return function(v, i)
    return (c * v + (x[i + 1] or i)) % 61
  end
end

function pool.pair(x, c)
  return function(i)
    return (x[i - 1] or c) % 61, i % 7 + 0.0
  end
end

function pool.list(x, c)
  return function(i)
    return { (x[i + 1] or c) % 61, x[1], i % 61 + 0.0 }
  end
end

-- Records

function pool.body(x, c)
  return function(i)
    return { mass = (x[i] or c) % 61, at = gm.vec2(x[i - 1] or 1.0, i % 5 + 0.0), is_odd = i % 2 == 1 }
  end
end

function pool.moved(c)
  return function(body)
    return { at = gm.vec2(body.at.y, (body.at.x + c) % 61), mass = (body.mass * 2) % 61, is_odd = not body.is_odd }
  end
end

function pool.same(body)
  return body
end

function pool.pull(bodies, r)
  return function(i)
    local other = bodies[i + r]
    return other and (other.is_odd and other.mass or other.at.x) or 0.0
  end
end

function pool.push(bodies, x, c)
  return function(i)
    local body = bodies[i]
    body.mass = (body.mass + c * (x[i + 1] or body.at.y)) % 61
  end
end

pool.scaled = gpu.with_gradient(function(x, c)
  return (c * x) % 61
end, function(g, _, x, c)
  return c * g, (g * x):sum()
end)

---One number that depends on each element in another way.
function pool.weigh(x)
  return (x * pool.fresh(x.shape, #x)):sum()
end

return pool
