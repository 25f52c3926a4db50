-- Runs the tables of docs/from-numpy.md: its lua-gpu columns here, and its NumPy columns in one child.
-- On the emulator, since PoCL takes several times as long to build these kernels.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")
local sample = require("spec.support.sample")

local PAGE = files.read("docs/from-numpy.md")
local ARRAYS = sample.find_all(PAGE)[1].source

local matches, differences = {}, {}
for line in PAGE:gmatch("\n(| `[^\n]*)") do
  local cells = {}
  for cell in line:gmatch(" ([^|]*) |") do
    cells[#cells + 1] = cell:match("^`(.*)`$") or cell
  end
  if #cells == 3 then
    matches[#matches + 1] = { python = cells[1], lua = cells[3] }
  else
    differences[#differences + 1] = { python = cells[1], python_gives = cells[2], lua = cells[3], lua_gives = cells[4] }
  end
end

-- Arrays as tables, and numbers to ten digits.
local function plain(value)
  if gpu.is_array(value) then
    return plain(value:totable())
  elseif type(value) == "number" then
    return tonumber(("%.10g"):format(value))
  elseif type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = plain(item)
  end
  return copy
end

-- What spec/support/python/phrases.py gives for a line of Python. The phrase is an expression or an assignment.
local function run(phrase)
  local statement = load("return " .. phrase) and "return " .. phrase or phrase
  local value, arrays = host.evaluate(("%s return (function() %s end)(), {v, m, u}"):format(ARRAYS, statement))
  return plain({ value = value, dtype = gpu.is_array(value) and value.dtype or nil, arrays = arrays })
end

-- Other specs try each of these calls on every back end.
describe("the page for users of NumPy #numpy #emulator #doubles", function()
  local numpy = {}

  setup(function()
    local phrases = {}
    for _, row in ipairs(matches) do
      phrases[#phrases + 1] = row.python
    end
    for _, row in ipairs(differences) do
      phrases[#phrases + 1] = row.python
      phrases[#phrases + 1] = row.python_gives
    end
    local answers = files.with_folder(function(folder)
      files.write(folder .. "/phrases", table.concat(phrases, "\n"))
      return child.output(
        child.shell("tools/python spec/support/python/phrases.py " .. files.quote(folder .. "/phrases"))
      )
    end)
    local next_answer = answers:gmatch("[^\n]+")
    for _, phrase in ipairs(phrases) do
      numpy[phrase] = plain(host.evaluate("return " .. next_answer()))
    end
  end)

  it("has both kinds of table", function()
    assert.is_true(#matches > 0 and #differences > 0)
  end)

  for _, row in ipairs(matches) do
    it(("is right that %s is %s"):format(row.python, row.lua), function()
      local expected, actual = numpy[row.python], run(row.lua)
      if expected.value == nil then -- A write, which here also returns its array.
        assert.are_not.same(run("nil").arrays, actual.arrays)
        assert.same(expected.arrays, actual.arrays)
      else
        assert.same(expected, actual)
      end
    end)
  end

  for _, row in ipairs(differences) do
    it(("is right that %s differs from %s"):format(row.python, row.lua), function()
      assert.same(numpy[row.python_gives].value, numpy[row.python].value)
      if row.lua_gives == "an error" then
        assert(load("return " .. row.lua))
        assert.has_error(function()
          run(row.lua)
        end)
      else
        assert.same(run(row.lua_gives).value, run(row.lua).value)
      end
    end)
  end
end)
