-- What reductions and scans share. Each line along the middle axis is cut into chunks, for a block or a thread each.
local builtins = ... ---@type kernels.Builtins
local library, gpu = builtins.library, builtins.gpu
local between, extent, invoke = library.between, library.extent, library.invoke
local minimum, maximum, quotient = library.minimum, library.maximum, library.quotient

---@class kernels.Fold
---@field operation "add"|"multiply"|"minimum"|"maximum"|"band"|"bor"|"bxor"|"function"
---@field fn function
---@field lifts? gpu.DType if set, each element first goes through `fn`, and comes out as this
---@field start kernels.Element what `fn` then gets with it, if the operation is "function"
---@field dtype gpu.DType
---@field init? kernels.Element
---@field chunks integer in each line
---@field rounds integer elements for each thread
---@field across "rows"|"columns" what neighbouring threads take, where each has a chunk of its own

local fold = {}

---@param job kernels.Fold
---@param a kernels.Element
---@param b kernels.Element
---@return kernels.Element
function fold.combine(job, a, b)
  if job.operation == "add" then
    return a + b
  elseif job.operation == "multiply" then
    return a * b
  elseif job.operation == "minimum" then
    return minimum(a, b)
  elseif job.operation == "maximum" then
    return maximum(a, b)
  elseif job.operation == "function" then
    return invoke(job.dtype, job.fn, a, b)
  end
  return library[job.operation](a, b)
end

---What the operation leaves any value unchanged by.
---@param job kernels.Fold
---@param dtype gpu.DType
---@return kernels.Element
function fold.neutral(job, dtype)
  if job.operation == "minimum" then
    return library.highest(dtype)
  elseif job.operation == "maximum" then
    return library.lowest(dtype)
  end
  return gpu[dtype](job.operation == "multiply" and 1 or job.operation == "band" and -1 or 0)
end

---@param job kernels.Fold
---@param row integer
---@param along integer
---@param column integer
---@return kernels.Element
function fold.element(job, row, along, column)
  local value = library.element(row, along, column)
  if not job.lifts then
    return value
  elseif job.operation == "function" then
    return invoke(job.lifts, job.fn, job.start, value)
  end
  return invoke(job.lifts, job.fn, fold.neutral(job, job.lifts), value)
end

---For a block whose last threads may have no elements.
---@param job kernels.Fold
---@param a kernels.Element?
---@param b kernels.Element?
---@return kernels.Element?
function fold.combine_present(job, a, b)
  if a == nil or b == nil then
    return a
  end
  return fold.combine(job, a, b)
end

---@param job kernels.Fold
---@return integer row
---@return integer chunk
---@return integer first position in the row
---@return integer count of elements
function fold.chunk_of_block(job)
  local block, size = gpu.block_id() - 1, between(job.rounds, 1, 4096) * gpu.block_size()
  local row = quotient(block, between(job.chunks, 1, 2147483647))
  local chunk = between(block - row * job.chunks, 0, block)
  local first = between(chunk * size, 0, extent(2) - 1)
  return row, chunk, first, between(minimum(size, extent(2) - first), 1, size)
end

---@param job kernels.Fold
---@param a integer
---@param b integer
---@param c integer
---@return integer row
---@return integer chunk
---@return integer column
---@return integer first position along the line
---@return integer last
function fold.chunk_of_thread(job, a, b, c)
  local rounds = between(job.rounds, 1, 4096)
  local first = between((b - 1) * rounds, 0, extent(2) - 1)
  local last = minimum(first + rounds, extent(2)) - 1
  if job.across == "rows" then
    return c - 1, b - 1, 0, first, last
  end
  return a - 1, b - 1, c - 1, first, last
end

---Never launched.
---@param job {fn: function, init: kernels.Element, elements: gpu.DType, associative?: string}
---@return integer
function fold.probe(job)
  library.classify(job, job.elements, job.associative)
  return 0
end

return fold
