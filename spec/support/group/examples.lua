-- Holds an example, run unchanged on a group, against the same on one device.
local child = require("spec.support.child")
local files = require("spec.support.files")

local examples = {}

-- `tolerance` is for the numbers that it prints, and `shades` for its picture. Sums that a group adds up in another
-- order need some.
local EXAMPLES = {
  heat = { args = { "23", "12" }, tolerance = 0 },
  cavity = { args = { "PICTURE", "6" }, tolerance = 2e-4, shades = 2 },
  tiny_cavity = { file = "cavity", args = { "PICTURE", "2" }, tolerance = 2e-4, shades = 2 },
  fluid = { args = { "PICTURE", "14", "6" }, tolerance = 2e-4, shades = 2 },
}

examples.NAMES = { "heat", "cavity", "fluid" }

local function run(name, start)
  return files.with_folder(function(folder)
    local args, path = {}, folder .. "/picture.ppm"
    for index, word in ipairs(EXAMPLES[name].args) do
      args[index] = word == "PICTURE" and path or word
    end
    local script = ("examples/%s.lua"):format(EXAMPLES[name].file or name)
    local result, outputs = start(script, { args = args, arguments = args }), {}
    assert(result.status == 0 and result.stderr == "", result.status .. "\n" .. result.stderr)
    for rank, output in ipairs(result.outputs or { result.stdout }) do
      outputs[rank] = output:gsub(" in %S+ s, on [^\n]*", ""):gsub("%S*picture%.ppm", "")
    end
    return outputs, EXAMPLES[name].shades and files.read(path)
  end)
end

local NUMBER = "%d+%.?%d*e?[-+]?%d*"

local function compare_texts(expected, got, tolerance)
  local detail, next_number = ("expected\n%s\ngot\n%s"):format(expected, got), got:gmatch(NUMBER)
  assert(expected:gsub(NUMBER, "0") == got:gsub(NUMBER, "0"), detail)
  for number in expected:gmatch(NUMBER) do
    assert(math.abs(tonumber(number) - tonumber(next_number())) <= tolerance, detail)
  end
end

local references = {}

function examples.check(setup, name, env)
  -- Ranks take the best device, whichever the specs are run on.
  local key = name .. (setup.mpi and " on the best" or "")
  references[key] = references[key]
    or {
      run(name, function(script, options)
        options.env = setup.mpi and { LUA_GPU_DEVICE = false, OCL_ICD_VENDORS = "/nonexistent" }
        return child.script(script, options)
      end),
    }
  local outputs, picture = run(name, function(script, options)
    options.env = env
    return setup.run(script, options)
  end)
  local expected, expected_picture = references[key][1][1], references[key][2]
  assert(#expected > 20, expected)
  for _, output in ipairs(outputs) do
    assert(output == outputs[1], "the ranks print different things")
    compare_texts(expected, output, EXAMPLES[name].tolerance)
  end
  assert(#(picture or "") == #(expected_picture or ""), "the picture has another size")
  for at = 1, #(picture or "") do
    assert(math.abs(picture:byte(at) - expected_picture:byte(at)) <= EXAMPLES[name].shades, "the picture differs")
  end
end

return examples
