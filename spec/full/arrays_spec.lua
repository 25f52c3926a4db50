-- Shapes, selections and statistics of each kind of dtype, against NumPy. spec/support/python/arrays.py has the cases.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")

local function assigned(array, mask, values)
  array[mask] = values
  return array
end

-- What is moved or counted must have NumPy's very bytes. Only what is computed in floats may be rounded otherwise.
local function difference(expected, got)
  if table.concat(expected.shape, " ") ~= table.concat(got.shape, " ") then
    return ("the shape is %s, not %s"):format(table.concat(got.shape, " "), table.concat(expected.shape, " "))
  elseif got:tobytes() == expected:tobytes() then
    return nil
  elseif got.dtype == expected.dtype and not got.dtype:find("float") then
    return "the elements differ"
  end
  local tolerance, values = got.dtype == "float64" and 1e-12 or 3e-6, got:reshape(-1):totable()
  for i, value in ipairs(expected:reshape(-1):totable()) do
    local is_near = math.abs(value) < math.huge and math.abs(values[i] - value) <= tolerance * (math.abs(value) + 1e-3)
    if not (is_near or values[i] == value or value ~= value and values[i] ~= values[i]) then
      return ("element %d is %s, not %s"):format(i, values[i], value)
    end
  end
end

describe("array methods #numpy #doubles #long #backends", function()
  it("give what NumPy gives", function()
    files.with_folder(function(folder)
      local listed = child.output(child.shell("tools/python spec/support/python/arrays.py " .. files.quote(folder)))
      local problems, cases = {}, 0
      for case, input, count, expression in listed:gmatch("(%d+) (%S+) (%d) ([^\n]+)") do
        local a, source =
          gpu.load(("%s/%s.npy"):format(folder, input)):astype(input:match("%w+")),
          "local a, assigned = ...; return " .. expression
        local results = { pcall(host.evaluate, source, "case", a, assigned) }
        for place = 1, tonumber(count) do
          local problem = not results[1] and results[2]
            or difference(gpu.load(("%s/%s.%d.npy"):format(folder, case, place)), results[place + 1])
          problems[#problems + 1] = problem and ("%s of %s, result %d: %s"):format(expression, input, place, problem)
        end
        cases = cases + 1
      end
      assert.equal("", table.concat(problems, "\n"))
      assert.is_true(cases > 150)
    end)
  end)
end)
