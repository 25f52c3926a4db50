-- What reductions and scans share. Each line along the middle axis is cut into chunks, for a block or a thread each.
local builtins = ... ---@type kernels.Builtins
local library, gpu = builtins.library, builtins.gpu
local between, extent, invoke = library.between, library.extent, library.invoke
local minimum, maximum, quotient = library.minimum, library.maximum, library.quotient

---@class kernels.Fold
---@field operation "add"|"multiply"|"minimum"|"maximum"|"function"
---@field fn function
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
  end
  return invoke(job.dtype, job.fn, a, b)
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

---Never launched: its result tells whether a function keeps integers.
---@param job {fn: function, sample: integer}
---@return kernels.Element
function fold.probe(job)
  return invoke(nil, job.fn, job.sample, job.sample)
end

return fold
