-- Launches and random programs on every kind and size of group. The processes share kernels through the caches.
local child = require("spec.support.child")
local ranks = require("spec.support.group.ranks")
local setups = require("spec.support.group.setups")

local COUNT, BATCH = tonumber(os.getenv("GROUP_PROGRAMS") or "") or 300, 50

-- `run` gets the words for tools/fuzz.lua and the number of the batch, and gives each process's output.
local function describe_programs(title, run)
  describe("random programs agree with one device on " .. title, function()
    for batch = 1, math.ceil(COUNT / BATCH) do
      local first, last = (batch - 1) * BATCH + 1, math.min(batch * BATCH, COUNT)
      it(("seeds %d to %d"):format(first, last), function()
        local result = run({ tostring(first), tostring(last), "--groups" }, batch)
        assert(result.status == 0 and result.stderr == "", result.stdout .. result.stderr)
        for _, output in ipairs(result.outputs or { result.stdout }) do
          assert.matches(("\n%d passed, 0 failed\n$"):format(last - first + 1), output)
        end
      end)
    end
  end)
end

describe("a group's launches", function()
  it("move only halos, in every form of index #hosts", function()
    setups.check(setups.members(3), "halos", "all")
  end)

  for _, setup in ipairs({ setups.members(3), setups.ranks("mpich", 3), setups.ranks("openmpi", 4) }) do
    it("are right where parts meet, and so are their gradients, on " .. setup.title .. " #doubles", function()
      setups.check(setup, "parts", "all")
      if setup.mpi then
        setups.check(setup, "stencil_gradient")
      end
    end)
  end
end)

describe_programs("1 to 4 members #native", function(words)
  return child.script("tools/fuzz.lua", { arguments = words, timeout = 600 })
end)

describe_programs("1 to 4 emulated GPUs #emulator", function(words)
  return child.script(
    "tools/fuzz.lua",
    { arguments = words, timeout = 600, env = { EMULATED_DEVICES = "90 90 90 90" } }
  )
end)

for _, mpi in ipairs(ranks.MPIS) do
  for size = 1, 4 do
    local setup = setups.ranks(mpi, size)
    describe_programs(setup.title .. " #native", function(words, batch)
      -- In every third batch, the smaller arrays are copied to all.
      local env = { LUA_GPU_COPY_BELOW = (batch + size) % 3 == 0 and "16" or "0" }
      return setup.run("tools/fuzz.lua", { args = words, timeout = 600, env = env })
    end)
  end
end
