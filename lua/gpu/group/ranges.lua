-- Interval arithmetic on sets of numbers. A set may have several intervals, so that an index which wraps around names
-- both ends of an array and not all that lies between.
local abs, ceil, floor, huge, max, min = math.abs, math.ceil, math.floor, math.huge, math.max, math.min
local ipairs, sort = ipairs, table.sort

---The intervals {low, high} are closed, apart and in order.
---@class gpu.Range
---@field [integer] number[]
---@field nan? boolean

local MOST_INTERVALS = 4

local ranges = {}

---@param low number
---@param high number
---@param nan? boolean
---@return gpu.Range
function ranges.between(low, high, nan)
  return { { low, high }, nan = nan }
end

local function by_start(a, b)
  return a[1] < b[1]
end

---@param intervals number[][] in any order
---@param nan? boolean
---@return gpu.Range
local function joined(intervals, nan)
  sort(intervals, by_start)
  local set = { nan = nan }
  for _, interval in ipairs(intervals) do
    local last = set[#set]
    if last and (interval[1] <= last[2] or #set == MOST_INTERVALS) then
      last[2] = max(last[2], interval[2])
    else
      set[#set + 1] = { interval[1], interval[2] }
    end
  end
  return set
end

---@param a gpu.Range
---@param b gpu.Range
---@return gpu.Range
function ranges.union(a, b)
  local all = {}
  for _, set in ipairs({ a, b }) do
    for _, interval in ipairs(set) do
      all[#all + 1] = interval
    end
  end
  return joined(all, a.nan or b.nan)
end

---@param a gpu.Range
---@param low number
---@param high number
---@return gpu.Range
function ranges.clip(a, low, high)
  local set = {}
  for _, interval in ipairs(a) do
    if interval[2] >= low and interval[1] <= high and low <= high then
      set[#set + 1] = { max(interval[1], low), min(interval[2], high) }
    end
  end
  return set
end

---@param a gpu.Range
---@return number low
---@return number high below `low` if the set is empty
function ranges.ends(a)
  return a[1] and a[1][1] or huge, a[1] and a[#a][2] or -huge
end

---@param a gpu.Range
---@return number size of the element that is furthest from 0
function ranges.size(a)
  return a[1] and max(abs(a[1][1]), abs(a[#a][2])) or 0
end

---@param a gpu.Range
---@return number? only element
function ranges.single(a)
  return #a == 1 and a[1][1] == a[1][2] and not a.nan and a[1][1] or nil
end

---@param a gpu.Range
---@param low fun(x: number): number is monotonic
---@param high? fun(x: number): number the same for upper ends, if that differs
---@return gpu.Range
function ranges.map(a, low, high)
  local all = {}
  for index, interval in ipairs(a) do
    local x, y = low(interval[1]), (high or low)(interval[2])
    all[index] = { min(x, y), max(x, y) }
  end
  return joined(all, a.nan)
end

---@param a gpu.Range
---@param b gpu.Range
---@param fn fun(x: number, y: number): number is monotonic in each operand, within each pair of intervals
---@return gpu.Range
function ranges.combine(a, b, fn)
  local all = {}
  for _, x in ipairs(a) do
    for _, y in ipairs(b) do
      local p, q, r, s = fn(x[1], y[1]), fn(x[1], y[2]), fn(x[2], y[1]), fn(x[2], y[2])
      if p ~= p or q ~= q or r ~= r or s ~= s then
        return ranges.between(-huge, huge, true)
      end
      all[#all + 1] = { min(p, q, r, s), max(p, q, r, s) }
    end
  end
  return joined(all, a.nan or b.nan)
end

---@param a gpu.Range
---@param divisor gpu.Range is above 0
---@param gap number between the divisor and the greatest remainder
---@return gpu.Range
function ranges.modulo(a, divisor, gap)
  local _, period = ranges.ends(divisor)
  local is_exact = ranges.single(divisor) and period % 1 == 0 and ranges.size(a) < 2 ^ 53
  local all = {}
  for _, interval in ipairs(a) do
    local low, high = interval[1] % period, interval[2] % period
    if not is_exact or interval[2] - interval[1] >= period then
      all[#all + 1] = { 0.0, period - gap }
    elseif low <= high then
      all[#all + 1] = { low, high }
    else
      all[#all + 1], all[#all + 2] = { low, period - gap }, { 0.0, high }
    end
  end
  return joined(all, a.nan or divisor.nan or ranges.size(a) == huge)
end

---Lua's own would give integers, which wrap.
---@param x number
---@return number
function ranges.floor(x)
  return floor(x) + 0.0
end

---@param x number
---@return number
function ranges.ceil(x)
  return ceil(x) + 0.0
end

return ranges
