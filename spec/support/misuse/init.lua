-- Calling every public function and method with wrong values. docs/testing.md says what must hold.
local child = require("spec.support.child")
local files = require("spec.support.files")
local process = require("spec.support.process")

-- Raises if anything went wrong, and gives the number of calls. See sweep.lua for `is_thorough`.
return function(is_thorough)
  return files.with_folder(function(folder)
    local source = 'require("spec.support.misuse.sweep")(%q, native("push_scratch"), %s)'
    -- Some wrong values are the names of files.
    local options = { env = child.SEVERAL_DEVICES.env, folder = folder, timeout = 3600 }
    local output = child.output(process.run_with_native(source:format(folder, tostring(is_thorough)), options))
    return tonumber(output:match("^(%d+)\n$")) or error(output, 0)
  end)
end
