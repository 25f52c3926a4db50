-- a:filter tests each element, counts those that pass up to the end of each chunk, and then packs each chunk.
local blame = require("gpu.blame")
local core = require("gpu.core")
local folds = require("gpu.algorithms.fold")
local capacities = require("gpu.algorithms.plan").capacities

return blame.public("a:filter(fn)", function(array, fn)
  local device, dtype, count, shape = core.inspect(array)
  fn = core.check_function(fn, "a:filter")
  if count == 0 then
    return core.allocate(device, dtype, { 0 })
  end
  ---@type gpu.Launch
  local launch = { file = "filter", kernel = "test", name = "filter", device = device, first = 1, last = #shape }
  launch.shape, launch.gives = { count }, "bool"
  local flags = core.job(launch, { fn = fn }, array)

  local ones = core.convert(flags, "int64")
  local ends, plan = folds.running_totals(
    { name = "filter", device = device, capacity = capacities[device], operation = "add", dtype = "int64", init = 0 },
    ones
  )
  local results = core.allocate(device, dtype, { ends[plan.chunks] })
  if #results > 0 then
    launch.kernel, launch.again = plan.threads == 1 and "pack_run" or "pack_tile", true
    launch.shape, launch.blocks, launch.threads = nil, plan.chunks, plan.threads
    core.job(
      launch,
      { flags = flags, ends = ends, results = results, chunks = plan.chunks, rounds = plan.rounds },
      array
    )
  end
  ends:free()
  ones:free()
  flags:free()
  return results
end)
