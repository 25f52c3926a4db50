-- A reduction or a scan whose calls cannot be regrouped: each thread folds a whole line, from the left.
local builtins = ... ---@type kernels.Builtins
local library, gpu = builtins.library, builtins.gpu
local element, as_result = library.element, library.as_result

---@class kernels.InOrder
---@field operation "add"|"multiply"|string of a reduction with no function
---@field fn function
---@field init kernels.Element
---@field dtype gpu.DType
---@field widens? string set if float32 elements are to be taken as doubles, which costs a lone thread nothing
---@field note "function"|"range" why it runs in order
---@field keeps "last"|"inclusive"|"exclusive"
---@field results gpu.Array rows x positions x columns

local in_order = {}

local NOTES = {
  ["function"] = "It takes the elements in order, one by one, since its function may not be associative. "
    .. "If it is, give the option associative = true.",
  range = "It takes the elements again in order, one by one, since regrouping met a NaN, or a number so large "
    .. "or so small that the order may matter.",
}

---It runs by the host's rules, so the total stays whatever Lua would have between one call and the next.
---@param job kernels.InOrder
---@param row integer
---@param column integer
local function fold_line(job, row, column)
  local fn, total, results = job.fn, job.init, job.results[row + 1]
  local shift = job.keeps == "exclusive" and 1 or 0
  if job.keeps == "exclusive" then
    results[1][column + 1] = as_result(job.dtype, fn, total)
  end
  for at = 0, library.extent(2) - 1 - shift do
    local value = element(row, at, column)
    total = fn(total, job.widens and gpu.float64(value) or value)
    if job.keeps ~= "last" then
      results[at + shift + 1][column + 1] = as_result(job.dtype, fn, total)
    end
  end
  if job.keeps == "last" then
    results[1][column + 1] = as_result(job.dtype, fn, total)
  end
end

---For a sum or a product of floats.
---@param job kernels.InOrder
---@param row integer
---@param column integer
local function total_line(job, row, column)
  local float = job.widens and gpu.float64 or gpu[job.dtype]
  local total = float(element(row, 0, column))
  for at = 1, library.extent(2) - 1 do
    local value = float(element(row, at, column))
    total = job.operation == "add" and total + value or total * value
  end
  job.results[row + 1][1][column + 1] = gpu[job.dtype](total)
end

---@param job kernels.InOrder
---@param row integer
---@param column integer
function in_order.lines(job, row, column)
  library.note(NOTES[job.note])
  if job.fn then
    library.invoke(nil, fold_line, job, row - 1, column - 1)
  else
    total_line(job, row - 1, column - 1)
  end
end

return in_order
