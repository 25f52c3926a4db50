-- A template is only expanded when a kernel needs it, so a misspelt placeholder in a rare one could go unseen.
local files = require("spec.support.files")

local function words_of(text, pattern)
  local words = {}
  for word in text:gmatch(pattern) do
    words[word] = true
  end
  return words
end

describe("the templates of helpers #nodevice", function()
  local documented = words_of(files.read("kernels/helpers/common.cl"), "\n// +%$([%l_]*)")

  it("use the placeholders that common.cl describes, and no others", function()
    local texts = {}
    for index, path in ipairs(files.list("kernels/helpers")) do
      texts[index] = files.read(path):gsub("//[^\n]*", "")
    end
    assert.same(documented, words_of(table.concat(texts), "%$([%l_]*)"))
  end)

  it("have each of those filled in", function()
    local source = files.read("src/compiler/emit/helpers.c")
    local known = words_of(source:gsub("strcmp%(placeholder, ", "GIVES("), 'GIVES%("([%l_]*)"')
    assert.same(documented, known)
  end)
end)
