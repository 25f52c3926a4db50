local gpu = require("gpu")
local measure = require("bench.measure")
local python = require("bench.python")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local COUNT = setting.size({ small = 512, medium = 16777216 })
local FEWER = math.floor(COUNT / 4)
local ROUNDS = 11

---@return gpu.Array
local function uniform()
  return gpu.rand(COUNT, "float32")
end

---@type {name: string, make: fun(): gpu.Array}[]
local KEYS = {
  { name = "uniform", make = uniform },
  {
    name = "normal",
    make = function()
      return gpu.randn(COUNT, "float32")
    end,
  },
  {
    name = "sorted",
    make = function()
      return uniform():sort()
    end,
  },
  {
    name = "ten values",
    make = function()
      return uniform():map("function(v) return math.floor(10 * v) end", { dtype = "float32" })
    end,
  },
}

---Positions in range whose pairs of key and position strictly rise can only be the stable order.
---@param keys gpu.Array
---@param order gpu.Array
---@param sorted gpu.Array
local function check(keys, order, sorted)
  gpu.each(#keys, function(i)
    local key = keys[order[i]]
    assert(sorted[i] == key, "sort and argsort disagree")
    if i > 1 then
      local before = keys[order[i - 1]]
      assert(before < key or before == key and order[i - 1] < order[i], "out of order")
    end
  end)
  gpu.sync()
end

---@param method "sort"|"argsort"
---@param keys gpu.Array
---@param name string
---@param peer bench.Peer?
local function race(method, keys, name, peer)
  local ours = {
    name = ("%s, %s"):format(method, name),
    run = function()
      keys[method](keys):free()
      gpu.sync()
    end,
    check = function()
      check(keys, keys:argsort(), keys:sort())
    end,
  }
  local theirs = peer and peer.contender(method == "sort" and "numpy.sort" or "numpy.argsort, stable", method)
  measure.race({ ours, theirs }, ROUNDS)
  report.times({ ours, theirs })
  if theirs then
    local speed, wanted = theirs.median / ours.median, method == "sort" and 0.7 or 2
    report.timed_target(("%g times NumPy's speed"):format(wanted), ("%.2f"):format(speed), speed >= wanted)
  end
end

---@type bench.Row
return function()
  report.heading("sort", ("sort of %d float32 keys, and argsort of %d"):format(COUNT, FEWER))
  local version = python.version("numpy")
  if version then
    print("  NumPy " .. version .. ", on one core")
  end
  for _, kind in ipairs(KEYS) do
    local keys = kind.make()
    ---@param peer bench.Peer?
    local function race_both(peer)
      race("sort", keys, kind.name, peer)
      race("argsort", keys[{ { 1, FEWER } }], kind.name, peer)
    end
    if version then
      system.with_folder(function(folder)
        gpu.save(folder .. "/keys.npy", keys)
        python.with_peer("sorting", { folder .. "/keys.npy" }, race_both)
      end)
    else
      race_both()
    end
    keys:free()
  end
end
