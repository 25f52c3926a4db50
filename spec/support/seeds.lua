-- Shares seeds among the runs of a spec, so that no two of them do the same work.
local emulator = require("spec.support.cuda.emulator")
local host = require("spec.support.host")

local seeds = {}

local is_gpu = os.getenv("LUA_GPU_SCHEDULE") == "gpu"

-- Deals the seeds to the hosts in turn, and each pair of them to the next of `takers`. Defines a spec for those that
-- fall to this host and to `this_run`.
local function define(takers, this_run, it, first, last, check)
  for seed = first + (host.is_jit and 1 or 0), last, 2 do
    if takers[math.floor((seed - first) / 2) % #takers + 1] == this_run then
      it("seed " .. seed, function()
        check(seed)
      end)
    end
  end
end

-- For a few seeds: each goes to one host and one schedule, on any device. Tag these #schedules #hosts.
function seeds.define_few(it, last, check)
  define({ "cpu", "gpu" }, is_gpu and "gpu" or "cpu", it, 1, last, check)
end

-- For a part of the RANDOM_PROGRAMS of `make test-full`: each seed goes to one host, schedule and back end, and three
-- in five to the emulator, whose builds are the fastest. Tag these #schedules #hosts #seeds.
function seeds.define_many(it, part, check)
  local count = math.ceil(part * (tonumber(os.getenv("RANDOM_PROGRAMS") or "") or 2000))
  local this_run = emulator.is_in_use and "emulated" or is_gpu and "gpu" or "cpu"
  define({ "emulated", "cpu", "emulated", "gpu", "emulated" }, this_run, it, 1001, 1000 + count, check)
end

return seeds
