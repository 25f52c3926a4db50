-- Caches on a small file system, which is mounted where only the child sees it.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

-- The script's argument is a shell command, which spoils the disk once the device is open.
local SCRIPT = [[
  local gpu = require("gpu")
  gpu.empty(1)
  os.execute(arg[1])
  print(select(2, pcall(function() return gpu.run_on_gpu({ 1 }, function(v) return v + 1 end)[1] end)))
  io.stdout:flush()
  os.execute("find disk -name '*.kernel*'")
]]

local function run(variable, spoil)
  return files.with_folder(function(folder)
    files.write(folder .. "/script.lua", SCRIPT)
    local command =
      "mkdir disk && mount -t tmpfs -o size=16m,nr_inodes=100 none disk && mkdir disk/cache && %s script.lua %s"
    command = command:format(host.name, files.quote(spoil))
    local env = { LUA_GPU_CACHE = "off" }
    env[variable] = folder .. "/disk/cache"
    return child.output(child.shell("unshare -rm sh -c " .. files.quote(command), { folder = folder, env = env }))
  end)
end

for _, case in ipairs({
  { "full", "head -c 17000000 /dev/zero >disk/filler", "under 4 MiB free" },
  { "out of inodes", "cd disk; touch $(seq 100)", "inodes free" },
  { "read-only", "mount -o remount,ro disk", "cannot write to .*: Read%-only" },
}) do
  local state, spoil, complaint = case[1], case[2], case[3]

  describe("on a disk that is " .. state .. " #backends", function()
    it("the module does without its cache, and leaves no part of an entry", function()
      assert.equal("2\n", run("LUA_GPU_CACHE", spoil))
    end)

    it("PoCL's cache gives an error that names the cause, and other drivers work", function()
      -- With a few inodes, PoCL would get as far as its linker.
      local output = run("POCL_CACHE_DIR", spoil .. "; rm -f 1 2 3 4 5 6")
      assert(output == "2\n" or output:find("PoCL cannot build.*" .. complaint), output)
    end)
  end)
end
