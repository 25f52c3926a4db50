local comparable = require("spec.support.formats.comparable")
local files = require("spec.support.files")
local gpu = require("gpu")
local pictures = require("spec.support.formats.pictures")

describe("a file that the release saved", function()
  for _, case in ipairs(require("spec.cases.saved_files")) do
    local name, expected = case[1], case[2]
    it("loads as it did: " .. name, function()
      local file, extension = name:match("^(.-%.(%w+))")
      local loaded = files.with_folder(function(folder)
        local path = folder .. "/saved." .. extension
        files.write(path, case.text or files.read("spec/cases/saved/" .. file))
        local array, names = gpu.load(path, case.options)
        assert.same(case.names, names)
        return array
      end)
      assert.equal(case.dtype or gpu.default_dtype(), loaded.dtype)
      if case.shape then
        expected = pictures.rows(case.shape[1], case.shape[2], function()
          return case[2]
        end)
      end
      local dense = gpu.is_array(loaded) and loaded or loaded:matmul({ { 1, 0 }, { 0, 1 } })
      assert.same(comparable(expected), comparable(dense:totable()))
    end)
  end
end)
