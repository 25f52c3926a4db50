-- A long mix of operations in a child, which must keep host and device memory flat.
local child = require("spec.support.child")
local files = require("spec.support.files")

-- Gives by how many kilobytes the most that the process and the device have held grew over the last three fifths.
return function(operations)
  return files.with_folder(function(folder)
    local options = { arguments = { operations, folder }, timeout = 3600 }
    local resident, peaks = {}, {}
    for kilobytes, bytes in child.output(child.script("spec/support/soak/mix.lua", options)):gmatch("(%d+)\t(%d+)") do
      resident[#resident + 1], peaks[#peaks + 1] = tonumber(kilobytes), tonumber(bytes) / 1024
    end
    return { host = resident[5] - resident[2], device = peaks[5] - peaks[2] }
  end)
end
