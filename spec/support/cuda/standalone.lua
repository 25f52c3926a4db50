-- Runs what gpu.translate gives through standalone.c, on the current device.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")

local standalone = {}

local function words(...)
  local parts = {}
  for index, part in ipairs({ ... }) do
    parts[index] = type(part) == "table" and table.concat(part, " ") or part
  end
  return table.concat(parts, " ")
end

function standalone.number(name, value)
  return words("number", name, value)
end

-- `memory` lists all that the pointer leads to. By default the array is a vector of all of it; `layout` may give
-- its `shape`, `strides`, `offset` and `first_key`.
function standalone.array(name, dtype, memory, layout)
  layout = layout or {}
  local dimensions = {}
  for index, size in ipairs(layout.shape or { #memory - (layout.offset or 0) }) do
    dimensions[index] = words(size, layout.strides and layout.strides[index] or 1)
  end
  return words(
    "array",
    name,
    dtype,
    layout.first_key or 1,
    layout.offset or 0,
    #dimensions,
    dimensions,
    #memory,
    memory
  )
end

-- `sizes` has a `grid` and a `block`, and may have a `count` and a `number`.
function standalone.launch(sizes)
  local function axes(size)
    size = type(size) == "table" and size or { size }
    return { size[1], size[2] or 1, size[3] or 1 }
  end
  return words("launch", sizes.number or 1, sizes.count or 0, axes(sizes.grid), axes(sizes.block))
end

local COMPILE = 'cc -std=c11 -Wall -Wextra -Werror -isystem "$CUDA_HOME/include" spec/support/c/standalone.c -o %s %s'
local LIBRARIES = {
  opencl = "-l:libOpenCL.so.1",
  -- The driver, real or emulated, is wherever the loader would look for it.
  cuda = [[-DFOR_CUDA $(echo "$LD_LIBRARY_PATH" | sed -E 's/:*([^:]+)/ -L\1/g') -l:libcuda.so.1 ]]
    .. [["$(tools/find-toolkit --nvrtc)" -Wl,-rpath,"$(dirname "$(tools/find-toolkit --nvrtc)")"]],
}

local function describe_failure(record, messages)
  local next_value = 3
  local text = messages[record[2] + 1]:gsub("{(%a+)64}", function(kind)
    next_value = next_value + 1
    return ("%.17g"):format(record[kind == "int" and next_value or next_value + 3])
  end)
  return { launch = record[1], element = record[3], text = text }
end

local function parse(output, messages)
  local launches = {}
  for paragraph in output:gmatch("(.-\n)\n") do
    local arrays = {}
    for name, rest in paragraph:gmatch("(%S+)(.-)\n") do
      arrays[name] = {}
      for number in rest:gmatch("%S+") do
        table.insert(arrays[name], tonumber(number))
      end
    end
    arrays.failure = arrays.failure[1] ~= 0 and describe_failure(arrays.failure, messages) or nil
    launches[#launches + 1] = arrays
  end
  return launches
end

-- Carries out a list of the commands above. Gives, for each launch, the memory of its outputs by name, and its
-- `failure` if there was one; and then the bytes of dynamic shared memory.
function standalone.run(fn, options, commands)
  local device = gpu.device()
  options.target = device.backend
  local source, entry, parameters, shared_bytes = gpu.translate(fn, options)
  local lines = {}
  for index, it in ipairs(parameters) do
    lines[index] = words("parameter", it.role, it.dtype, it.of or "-", it.dimension or 0, it.bytes or 0)
  end
  local output = files.with_folder(function(folder)
    local function path(name)
      return files.quote(folder .. "/" .. name)
    end
    files.write(folder .. "/source", source)
    files.write(folder .. "/commands", words(lines, commands))
    child.output(child.shell(COMPILE:format(path("standalone"), LIBRARIES[device.backend])))
    local result = child.shell(
      words(path("standalone"), files.quote(device.name), path("source"), entry, shared_bytes, "<", path("commands"))
    )
    -- That is where Oclgrind reports.
    assert(not os.getenv("SPEC_NO_STDERR") or result.stderr == "", result.stderr)
    return child.output(result)
  end)
  return parse(output, parameters[1].messages), shared_bytes
end

return standalone
