-- What the rows that race lua-gpu against hand-written kernels have in common.
local gpu = require("gpu")
local measure = require("bench.measure")
local opencl = require("bench.opencl")
local report = require("bench.report")

local throughput = {}

---One way to write and launch the work in OpenCL C.
---@class bench.Form
---@field kernel string
---@field global integer[]
---@field groups (integer[]|false)[] The work-group sizes to try; `false` leaves it to the driver.

---Each way of doing the work gives a list of results: lists of numbers, arrays, buffers or FFI arrays.
---@class bench.Work
---@field count integer The elements in each result.
---@field tolerance number Relative, or absolute below 1. Plain Lua computes in doubles.
---@field outliers? number The fraction of elements that may be further off.
---@field plain fun(): number[][]
---@field ffi fun(ffi: table): fun(): table[] Sets up, and returns the work.
---@field ours fun(): table[]
---@field source string
---@field forms bench.Form[]
---@field launch fun(kernel: userdata, global: integer[], group: integer[]|false): userdata[]
---@field baseline string What the fastest form stands for.
---@field target number The least speed relative to it.
---@field forget? fun() Drops plain Lua's tables, for work whose time depends on the size of the Lua heap.

---Numbers in `low`..`high` that are the same on both hosts and exact in float32.
---@param count integer
---@param low number
---@param high number
---@param seed integer
---@return number[]
function throughput.noise(count, low, high, seed)
  local values, state = {}, seed
  for index = 1, count do
    state = state * 48271 % 2147483647
    values[index] = low + (high - low) * (state % 4096) / 4096
  end
  return values
end

---An FFI array that is indexed from 1, like `values`.
---@param ffi table
---@param count integer
---@param values? number[]
---@return table
function throughput.floats(ffi, count, values)
  local array = ffi.new("float[?]", count + 1)
  for index, value in ipairs(values or {}) do
    array[index] = value
  end
  return array
end

---@param result any
---@param count integer
---@return number[]
local function as_list(result, count)
  if gpu.is_array(result) then
    return result:reshape(count):totable()
  end
  return type(result) == "userdata" and opencl.read(result) or result
end

---@param work bench.Work
---@param expected number[][]
---@param name string
---@param compute fun(): table[]
---@return bench.Contender
local function contender(work, expected, name, compute)
  local results
  local function check()
    for number, wanted in ipairs(expected) do
      local actual, wrong = as_list(results[number], work.count), 0
      for index = 1, work.count do
        local close = math.abs(actual[index] - wanted[index]) <= work.tolerance * math.max(1, math.abs(wanted[index]))
        wrong = wrong + (close and 0 or 1)
      end
      assert(wrong <= (work.outliers or 0) * work.count, ("%s: %d wrong in result %d"):format(name, wrong, number))
    end
  end
  return {
    name = name,
    check = check,
    run = function()
      results = compute()
    end,
  }
end

-- Forms share their output buffers, so one that wrote nothing would pass on its predecessor's result.
local ERASE = "kernel void erase(global float *values) { values[get_global_id(0)] = NAN; }"

---@param work bench.Work
---@param expected number[][]
---@return bench.Contender
local function best_baseline(work, expected)
  local candidates, erase = {}, opencl.kernel(ERASE, "erase")
  for _, form in ipairs(work.forms) do
    local kernel = opencl.kernel(work.source, form.kernel)
    for _, group in ipairs(form.groups) do
      local name = ("OpenCL C, %s, groups of %s"):format(
        form.kernel,
        group and table.concat(group, " x ") or "any size"
      )
      local buffers
      local candidate = contender(work, expected, name, function()
        buffers = work.launch(kernel, form.global, group)
        opencl.finish()
        return buffers
      end)
      local check = assert(candidate.check)
      function candidate.check()
        check()
        for _, buffer in ipairs(buffers) do
          opencl.bind(erase, "b", buffer)
          opencl.enqueue(erase, { work.count })
        end
        opencl.finish()
      end
      candidates[#candidates + 1] = candidate
    end
  end
  return measure.fastest(candidates)
end

---Every result has been checked by now.
---@param work bench.Work
---@param expected number[][]
---@param contenders bench.Contender[]
local function release_tables(work, expected, contenders)
  work.forget()
  for index in ipairs(expected) do
    expected[index] = nil
  end
  for index, finished in ipairs(contenders) do
    finished.check = nil
    -- The others hold data of their own, and are not run again.
    finished.run = index <= 2 and finished.run or function() end
  end
  collectgarbage()
  gpu.device():trim()
end

---@param work bench.Work
function throughput.compare(work)
  local expected = work.plain()
  local ours = contender(work, expected, "lua-gpu", function()
    local results = work.ours()
    gpu.sync()
    return results
  end)
  local baseline = best_baseline(work, expected)
  measure.race({ ours, baseline })

  local all = { ours, baseline }
  local has_ffi, ffi = pcall(require, "ffi")
  all[#all + 1] = has_ffi and contender(work, expected, "LuaJIT FFI loops", work.ffi(ffi)) or nil
  all[#all + 1] = {
    name = has_ffi and "plain LuaJIT" or "plain Lua 5.4",
    run = function()
      work.plain()
    end,
  }
  for index = 3, #all do
    if has_ffi then
      require("jit").flush() -- Traces made for tables would slow the same function on FFI arrays.
    end
    measure.race({ all[index] }, 3)
  end

  if work.forget then
    -- Work that drops arrays makes the collector run, which would time plain Lua's tables along with it.
    local heap = collectgarbage("count") / 1024
    local name = ("lua-gpu, beside a Lua heap of %d MB"):format(math.floor(heap))
    local crowded = { name = name, run = ours.run, median = ours.median, least = ours.least, most = ours.most }
    table.insert(all, 3, crowded)
    release_tables(work, expected, all)
    measure.race({ ours, baseline })
  end

  report.times(all)
  local ratio = baseline.median / ours.median
  report.target(("%g times %s"):format(work.target, work.baseline), ("%.2f"):format(ratio), ratio >= work.target)
end

return throughput
