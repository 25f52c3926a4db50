-- Shares a range of seeds among the four runs of a spec on a device: two hosts under two schedules.
local compare = require("spec.support.fuzz.compare")
local gpu = require("gpu")
local host = require("spec.support.host")

-- Defines a spec for each of this run's seeds from `first` to `last`.
return function(it, first, last, generate)
  local share = (host.is_jit and 2 or 0) + (os.getenv("LUA_GPU_SCHEDULE") == "gpu" and 1 or 0)
  for seed = first + share, last, 4 do
    it("seed " .. seed, function()
      compare.assert_agrees(gpu, seed, generate)
    end)
  end
end
