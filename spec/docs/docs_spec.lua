local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local sample = require("spec.support.sample")

describe("a sample in the manual", function()
  local pages = files.list("docs", "*.md")
  table.insert(pages, 1, "README.md")
  for _, page in ipairs(pages) do
    for _, found in ipairs(sample.find_all(files.read(page))) do
      local tag = found.source:find("in doubles", 1, true) and " #doubles" or ""
      it(("runs: %s:%d%s"):format(page, found.line, tag), function()
        sample.run(found.source)
      end)
    end
  end

  it("is found in the README #nodevice", function()
    assert.is_true(#sample.find_all(files.read("README.md")) > 0)
  end)

  it("leaves no global and no setting to the next, even if it fails", function()
    local dtype, limit = gpu.default_dtype(), gpu.device():limit()
    local meddler = "gpu = require('gpu') gpu.default_dtype('float32') gpu.device():limit(1e6) error('on purpose')"
    fails("on purpose", sample.run, meddler)
    sample.run("gpu --> nil")
    assert.same({ dtype, limit }, { gpu.default_dtype(), gpu.device():limit() })
  end)

  it("fails where a line gives something other than it says", function()
    sample.run("print(1 + 2, 'a') --> 3.0 a\nlocal t = {{1.5}, {true}}\nt --> {{1.5}, {true}}")
    fails("sample:2: this gives 3, not 4", sample.run, "\nprint(1 + 2) --> 4")
  end)
end)
