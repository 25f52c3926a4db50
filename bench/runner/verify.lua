-- Holds a contender's results against the reference, element by element.
local gpu = require("gpu")

local abs = math.abs

local verify = {}

local IN_DOUBLES = { float = "float64", dtype = "float64", lazy = true }

---@param row bench.Trial
---@return number
local function tolerance_of(row)
  local tolerance, dtypes = row.workload.tolerance or 1e-4, row.workload.dtypes or {}
  if type(tolerance) == "function" then
    return tolerance(row.size)
  end
  return row.dtype == "float64" and dtypes[1] ~= "float64" and tolerance * 1e-6 or tolerance
end

---@param array gpu.Array
---@return gpu.Array
local function widened(array)
  return array:reshape(array.count):astype("float64")
end

---@param row bench.Trial
---@param result gpu.Array
---@param output gpu.Array A peer's result need only have as many elements.
---@return gpu.Array
local function comparable(row, result, output)
  if result.count ~= output.count then
    error(("%d elements, not %d"):format(result.count, output.count), 0)
  end
  local digest = row.workload.digest
  return widened(digest and digest(result:reshape(output.shape)) or result)
end

---@param row bench.Trial
---@param reference gpu.Array[]
---@param outputs gpu.Array[]
---@return fun(results: gpu.Array[]) check It raises unless they agree with the reference.
function verify.against(row, reference, outputs)
  local expected, limits = {}, {}
  for index, output in ipairs(outputs) do
    expected[index] = comparable(row, reference[index], output)
    local greatest = expected[index]:abs():max()
    assert(greatest > 0 and greatest < math.huge, "the reference is all 0, or not finite")
    limits[index] = tolerance_of(row) * greatest
  end
  return function(results)
    for index, wanted in ipairs(expected) do
      local limit, found = limits[index], comparable(row, results[index], outputs[index])
      local function is_wrong(a, b)
        return abs(a - b) <= limit and 0 or 1
      end
      local wrong = gpu.map(is_wrong, found, wanted, IN_DOUBLES):sum()
      if wrong > (row.workload.outliers or 0) * wanted.count then
        error(("%d of %d wrong in result %d"):format(wrong, wanted.count, index), 0)
      end
    end
  end
end

return verify
