-- Programs that set no option, and could easily give a wrong answer with no error. Each stands for a kind.
--
--   run      gives a number, a boolean, a string, a table or an array
--   want     the right value
--   fails    in place of that, text that the error must hold
--   within   relative tolerance; without it values are equal exactly
--   only     "lua" or "jit"
local gpu = require("gpu")

local floor = math.floor

local function f32(t) return gpu.array(t, "float32") end

return {
  -- Accumulating from many elements
  {name = "a total in one cell", want = 100, run = function()
    local s = gpu.zeros(1)
    gpu.each(100, function() s[1] = s[1] + 1 end)
    return s[1]
  end},
  {name = "counts at an index from data", want = {25000, 25000, 25000, 25000}, run = function()
    local h, bins = gpu.zeros(4, "int32"), gpu.generate(100000, function(i) return i % 4 + 1 end, {dtype = "int32"})
    gpu.each(#bins, function(i) h[bins[i]] = h[bins[i]] + 1 end)
    return h
  end},
  {name = "a product over three indices", want = 32, run = function()
    local a, c = gpu.ones({32, 32}), gpu.zeros({32, 32})
    gpu.each({32, 32, 32}, function(i, j, k) local row = c[i]; row[j] = a[i][k] * a[k][j] + row[j] end)
    return c:min()
  end},
  {name = "subtracting, and a maximum", want = {-5050, 99}, run = function()
    local s, m = gpu.zeros(1), gpu.zeros(1)
    gpu.each(100, function(i) s[1] = s[1] - i; m[1] = math.max(m[1], i * 37 % 100) end)
    return {s[1], m[1]}
  end},
  {name = "a maximum written with if", want = 1000, run = function()
    local a, m = gpu.range(1, 64), gpu.zeros(1)
    a[3] = 1000
    gpu.each(#a, function(i) if a[i] > m[1] then m[1] = a[i] end end)
    return m[1]
  end},
  {name = "counts in bytes", want = {50, 50}, run = function()
    local h = gpu.zeros(2, "uint8")
    gpu.each(100, function(i) h[i % 2 + 1] = h[i % 2 + 1] + 1 end)
    return h
  end},
  {name = "counts in a cooperative kernel", want = {128, 128}, run = function()
    local h = gpu.zeros(2, "int32")
    gpu.kernel(function(a) local b = gpu.global_id() % 2 + 1; a[b] = a[b] + 1 end):launch({grid = 4, block = 64}, h)
    return h
  end},

  -- Reading what another element writes
  {name = "appending", fails = "race on", run = function()
    local n, list = gpu.zeros(1, "int32"), gpu.zeros(64, "int32")
    gpu.each(64, function(i) if i % 2 == 0 then n[1] = n[1] + 1; list[n[1]] = i end end)
    return list:ne(0):sum()
  end},
  {name = "running totals in place", fails = "race on", run = function()
    local a = gpu.ones(40)
    gpu.each(39, function(i) a[i + 1] = a[i + 1] + a[i] end)
    return a[40]
  end},
  {name = "a stencil in place", fails = "race on", run = function()
    local a = gpu.generate(100, function(i) return i % 2 * 8 end, {dtype = "float64"})
    gpu.each(98, function(i) a[i + 1] = (a[i] + a[i + 2]) / 2 end)
    return a
  end},
  {name = "a race that only the data shows", fails = "race on", run = function()
    local a, at = gpu.ones(4), gpu.generate(64, function(i) return i % 4 + 1 end, {dtype = "int32"})
    gpu.each(#at, function(i) a[at[i]] = a[at[i]] * 0.5 + i end)
    return a
  end},
  {name = "a race through a second view", fails = "race on", run = function()
    local a = gpu.range(1, 64)
    local reversed = a[{{-1, 1, -1}}]
    gpu.each(#a, function(i) a[i] = reversed[i] + 100 end)
    return a
  end},
  {name = "a missing barrier", fails = "race on", run = function()
    local out = gpu.zeros(64)
    gpu.kernel(function(d) local s, t = gpu.shared(64), gpu.thread_id(); s[t] = t; d[t] = s[65 - t] end)
      :launch({grid = 1, block = 64}, out)
    return out
  end},
  {name = "red and black sweeps", want = {8, 8, 8, 8, 8, 8, 8}, run = function()
    local a, colour = gpu.array({8, 0, 8, 0, 8, 0, 8}), 0
    gpu.each(#a, function(i) if i % 2 == colour then a[i] = (a[i - 1] + a[i + 1]) / 2 end end)
    return a
  end},
  {name = "updating through a permutation", want = {3, 5, 4}, run = function()
    local a, at = gpu.array({1, 1, 2}), gpu.array({3, 1, 2}, "int32")
    gpu.each(#at, function(i) a[at[i]] = a[at[i]] * (i % 2 + 1) + (i > 1 and i or 0) end)
    return a
  end},
  {name = "reversing by swaps, and one flag from all", want = {100, 1, 1}, run = function()
    local a, flag = gpu.range(1, 100), gpu.zeros(1)
    gpu.each(50, function(i) a[i], a[101 - i] = a[101 - i], a[i]; flag[1] = 1 end)
    return {a[1], a[100], flag[1]}
  end},
  {name = "a tree in shared memory", want = 2080, run = function()
    local out = gpu.zeros(1)
    gpu.kernel(function(d)
      local s, t, half = gpu.shared(64), gpu.thread_id(), 32
      s[t] = t
      while half >= 1 do
        gpu.barrier()
        if t <= half then s[t] = s[t] + s[t + half] end
        half = floor(half / 2)
      end
      if t == 1 then d[1] = s[1] end
    end):launch({grid = 1, block = 64}, out)
    return out[1]
  end},

  -- float32 beside numbers that are not
  {name = "a difference of two time stamps", want = {10.5, 21}, run = function()
    local t0, t1 = 1767000000.25, 1767000010.75
    return f32({1, 2}):map(function(v) return v * (t1 - t0) end)
  end},
  {name = "integers beside a float32 operand", want = {20, 21}, run = function()
    return gpu.map(function(w, t) return w > 0 and floor(t / 60) % 60 or 0 end, f32({1, 1}),
      gpu.array({1767000001, 1767000061}, "int64"))
  end},
  {name = "only the length of a float32 array", want = {3.5}, run = function()
    local w = f32({1, 2})
    return gpu.generate(1, function(i) return (#w * i + 1767000001.5) % 1000 end)
  end},
  {name = "dtype says how a result is stored", want = {0.25, 1.5}, run = function()
    return gpu.run_on_gpu({1767000000.25, 1767000001.5}, function(v) return v - 1767000000 end, {dtype = "float32"})
  end},
  {name = "so does out", want = {0.125, 0.25}, run = function()
    local start = 1767000000
    return gpu.generate(2, function(i) return (start + i * 0.125) % 1 end, {out = gpu.empty(2, "float32")})
  end},
  {name = "a constant beyond float32", want = {2.6403e20}, within = 1e-4, run = function()
    local mass, G = 1.989e30, 6.674e-11
    return f32({1e15}):map(function(r) return mass * mass * G / (r * r) end)
  end},
  {name = "comparing with an integer", want = {false}, run = function() return f32({16777216}):eq(16777217) end},
  {name = "a finite double into float32", fails = "does not fit in float32", run = function()
    return gpu.zeros(1, "float32"):assign(gpu.array({1e300}))
  end},
  {name = "float32 data stays float32", want = {"float32", false}, run = function()
    local function f(x) return x * 0.5 + 1 end
    return {f32({1}):map(f).dtype, gpu.translate(f, {target = "cuda", args = {"float32"}}):find("double") ~= nil}
  end},

  -- Integers that pass through a float
  {name = "the least id, from math.huge", want = {16777217}, run = function()
    local ids, weights = gpu.array({16777219, 16777217}, "int32"), f32({1, 1})
    return gpu.generate(1, function()
      local least = math.huge
      for k = 1, #ids do if weights[k] > 0 then least = math.min(least, ids[k]) end end
      return least
    end, {dtype = "int32"})
  end},
  {name = "a hash that is a float on another path", only = "lua", want = {585}, run = function()
    return gpu.run_on_gpu({1}, function(v)
      local h = v
      if v < 0 then h = 0.5 end
      for _ = 1, 20 do h = h * 31 + 7 end
      return h % 1000
    end)
  end},
  {name = "an id in gpu.array", only = "lua", fails = "cannot hold", run = function()
    return gpu.array({9007199254740993})
  end},
  {name = "ids above 2^53 on LuaJIT", only = "jit", fails = "does not fit in float64", run = function()
    local a, b = gpu.frombytes("\1\0\0\0\0\0\32\0", 1, "int64"), gpu.frombytes("\0\0\0\0\0\0\32\0", 1, "int64")
    return gpu.map(function(x, y) return x == y end, a, b)
  end},
  {name = "joining int32 with float32", fails = "does not fit in float32", run = function()
    return gpu.concat({gpu.zeros(1, "float32"), gpu.array({16777217}, "int32")})
  end},

  -- Folds
  {name = "a sum of squares as a fold", want = 30, run = function()
    return gpu.array({1, 2, 3, 4}):reduce(function(s, v) return s + v * v end, 0)
  end},
  {name = "counting as a fold", want = 500, run = function()
    return gpu.range(1, 1000):reduce(function(s, v) return v > 500 and s + 1 or s end, 0)
  end},
  {name = "a moving average as a scan", want = 999, within = 1e-12, run = function()
    return gpu.range(1, 1000):scan(function(s, v) return 0.5 * s + 0.5 * v end, 0)[1000]
  end},
  {name = "block_reduce with a thread's own variable", fails = "a thread's own variable", run = function()
    local a = gpu.array({3, 9, 4, 1, 7, 2, 8, 5})
    gpu.kernel(function(v)
      local mine = v[gpu.thread_id()]
      local best = gpu.block_reduce(gpu.thread_id(), function(x, y) return v[y] > mine and y or x end)
      gpu.barrier()
      v[gpu.thread_id()] = best
    end):launch({grid = 1, block = 8}, a)
    return a
  end},

  -- Statistics
  {name = "a long float32 sum, as close as NumPy's", want = 3e7 * gpu.float32(0.7), within = 3e-7, run = function()
    return gpu.full(3e7, 0.7, "float32"):sum()
  end},
  {name = "the spread of a constant", want = 0,
    run = function() return gpu.full(100000, 101325.3, "float32"):std() end},
  {name = "a spread at a large offset", want = 0.5, within = 1e-6, run = function()
    return f32({1e7, 1e7 + 1, 1e7 + 1, 1e7}):std()
  end},
  {name = "results that fit, with squares or sums that do not", want = {5e20, 5e-25, 5e200, 1e37},
    within = 1e-6, run = function()
    return {f32({3e20, 4e20}):norm(), f32({3e-25, 4e-25}):norm(), gpu.array({3e200, 4e200}):norm(),
      gpu.full(100, 1e37, "float32"):mean()}
  end},
  {name = "a long range keeps its end", want = {100001, 1}, run = function()
    local x = gpu.range(0, 1, 1e-5)
    return {#x, x[#x]}
  end},

  -- Calls that were misread
  {name = "three dimensions to transpose", fails = "too many arguments", run = function()
    return gpu.zeros({2, 3, 4}):transpose(2, 3, 1).shape
  end},
  {name = "an extra argument", fails = "too many arguments",
    run = function() return gpu.linspace(0, 1, 4, "float64", false) end},
  {name = "masks joined with &", only = "lua", want = {0, 1, 0}, run = function()
    local a = gpu.array({1, 2, 3})
    local mask = load("local x, y = ... return x & y")(a:gt(1), a:lt(3))
    return gpu.generate(3, function(i) return mask[i] and 1 or 0 end)
  end},
  {name = "== as the condition of where", fails = "a:eq(b)", run = function()
    local a = gpu.array({1, 2, 3})
    return gpu.where(a == 2, 0, a)
  end},
  {name = "an optional parameter taken for a position", fails = "looks optional", run = function()
    local function round(x, digits) local m = 10 ^ (digits or 0); return floor(x * m + 0.5) / m end
    return gpu.run_on_gpu({{1.4, 2.6}, {7.7, 9.1}}, round)
  end},
  {name = "one array as two outs", fails = "share elements", run = function()
    local out = gpu.zeros(3)
    return (gpu.generate(3, function(i) return i, -i end, {out = {out, out}}))
  end},
  {name = "two dtypes over one buffer", fails = "two dtypes", run = function()
    local a = gpu.zeros(3, "int32")
    local b = a:buffer():array(3, "float32")
    return gpu.generate(3, function(i) a[i] = 5; b[i] = 1; return a[i] end, {dtype = "int32"})
  end},
  {name = "the length of a table in a lazy function", want = true, run = function()
    local t = {nil, nil, 3}
    return gpu.generate(1, function() return #t end, {lazy = true})[1] == #t
  end},
  {name = "a logarithm with a base", want = true, run = function()
    local function f(p) return math.ceil(math.log(p, 3)) end
    return gpu.run_on_gpu({243}, f)[1] == f(243)
  end},
}
