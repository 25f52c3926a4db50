-- Kernels that work out positions: for a:searchsorted, a:topk and a:nonzero.
local builtins = ... ---@type kernels.Builtins
local library = builtins.library
local choose, quotient = library.choose, library.quotient

local search = {}

---A binary search in the order of a:sort, where NaN comes last. Every search of a row takes as many steps, so
---neighbouring threads never part.
---@param job {sorted: gpu.Array, side: "left"|"right"}
---@param row integer
---@param item integer
---@return integer
function search.insertion(job, row, item)
  local value, line = library.element(row - 1, item - 1, 0), job.sorted[row]
  local function comes_after(at)
    local probe = line[library.between(at, 1, #line)] + 0 -- The sum is known not to be nil.
    if job.side == "left" then
      return choose(value ~= value, probe == probe, probe < value)
    end
    return choose(value ~= value, true, probe <= value)
  end
  local first, count = 1, #line
  while count > 1 do
    local half = quotient(count, 2)
    first, count = choose(comes_after(first + half - 1), first + half, first), count - half
  end
  return choose(comes_after(first), first + 1, first)
end

---The positions of the elements of a row's chosen groups, and then of those that follow its last whole group.
---@param job {chosen: gpu.Array, size: integer, groups: integer}
---@param row integer
---@param item integer
---@return integer
function search.members(job, row, item)
  local place = quotient(item - 1, job.size)
  local group = job.chosen[row][place + 1] or job.groups + 1
  return (group - 1 - place) * job.size + item
end

---An index along one dimension, from a position in row-major order.
---@param job {positions: gpu.Array, stride: integer, size: integer}
---@param item integer
---@return integer
function search.coordinate(job, item)
  return quotient(job.positions[item] - 1, job.stride) % job.size + 1
end

return search
