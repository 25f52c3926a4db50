local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local sample = require("spec.support.sample")

-- A sample may change the current device or the default dtype, so each has a process of its own.
local function run(source)
  return child.run(("require('spec.support.sample').run(%q)"):format(source))
end

describe("a sample in the manual", function()
  local pages = files.list("docs", "*.md")
  table.insert(pages, 1, "README.md")
  for _, page in ipairs(pages) do
    for _, found in ipairs(sample.find_all(files.read(page))) do
      local tag = found.source:find("in doubles", 1, true) and " #doubles" or ""
      it(("runs: %s:%d%s"):format(page, found.line, tag), function()
        child.output(run(found.source))
      end)
    end
  end

  it("is found in the README", function()
    assert.is_true(#sample.find_all(files.read("README.md")) > 0)
  end)

  it("fails where a line gives something other than it says", function()
    sample.run("print(1 + 2, 'a') --> 3.0 a\nlocal t = {{1.5}, {true}}\nt --> {{1.5}, {true}}")
    fails("sample:2: this gives 3, not 4", sample.run, "\nprint(1 + 2) --> 4")
  end)
end)
