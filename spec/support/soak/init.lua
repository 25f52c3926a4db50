-- A long mix of operations in a child, which must keep host and device memory flat.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")

-- Gives how many kilobytes the process, and the most that the device has held, grew over the last three fifths.
return function(operations)
  return files.with_folder(function(folder)
    local options = { arguments = { operations, folder }, timeout = 3600 }
    local resident, peaks = {}, {}
    for kilobytes, bytes in child.output(child.script("spec/support/soak/mix.lua", options)):gmatch("(%d+)\t(%d+)") do
      resident[#resident + 1], peaks[#peaks + 1] = tonumber(kilobytes), tonumber(bytes) / 1024
    end
    local device_growth = peaks[5] - peaks[2]
    -- The memory of a CPU device, or of an emulated one, is part of the process, and must not count twice.
    local info = gpu.device()
    local is_in_process = info.kind == "cpu" or info.name:find("Emulated")
    return resident[5] - resident[2] - (is_in_process and device_growth or 0), device_growth
  end)
end
