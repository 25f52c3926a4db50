-- The work of tools/fuzz, on one host under one schedule.
local compare = require("spec.support.fuzz.compare")
local kinds = require("spec.support.fuzz.kinds")
local reduce = require("spec.support.fuzz.reduce")
local sorted_keys = require("spec.support.sorted_keys")

---@type table<string, boolean>, integer[]
local flags, seeds = {}, {}
local kind = kinds.elementwise
for _, word in ipairs(arg) do
  if word == "--print" or word == "--reduce" then
    flags[word] = true
  elseif kinds[word:match("^%-%-(.*)")] then
    kind = kinds[word:sub(3)]
  else
    seeds[#seeds + 1] = assert(tonumber(word), "neither a seed nor an option: " .. word)
  end
end
local first, last = seeds[1], seeds[2] or seeds[1]

if flags["--print"] then
  for seed = first, last do
    io.write((kind.generate(seed)))
  end
  return
end

local gpu = require("gpu")

---Two errors are the same fault if only their numbers differ; any two wrong values may be.
---@param mismatch {kind: string, detail: string}
---@return string
local function signature(mismatch)
  return mismatch.kind == "needless error" and mismatch.detail:gsub("%d+", "") or mismatch.kind
end

---@type integer[], table<string, integer>
local failed, refusals = {}, {}
for seed = first, last do
  -- Written first, so that a crash or a hang names its seed.
  io.write("seed ", seed, ": ")
  io.flush()
  local started, source = gpu.clock(), kind.generate(seed)
  local mismatch, limit = compare.mismatch(gpu, source, kind.oracle)
  if mismatch and flags["--reduce"] then
    local wanted = signature(mismatch)
    source = reduce(source, function(smaller)
      local ok, found = pcall(compare.mismatch, gpu, smaller, kind.oracle)
      if ok and found and signature(found) == wanted and not kind.oracle.run(smaller, found.round).undefined then
        mismatch = found
        return true
      end
      return false
    end)
  end
  failed[#failed + 1] = mismatch and seed
  if limit then
    refusals[limit] = (refusals[limit] or 0) + 1
  end
  local verdict = ("%s (%.1f s)"):format(limit and "refused: " .. limit or "agrees", gpu.clock() - started)
  print(mismatch and compare.report(mismatch, source) or verdict)
  if not pcall(gpu.sync) then
    print("the device is lost, so the later seeds have not run")
    os.exit(1, true)
  end
end

for _, limit in ipairs(sorted_keys(refusals)) do
  print(("%d refused (%.1f%%): %s"):format(refusals[limit], 100 * refusals[limit] / (last - first + 1), limit))
end
if #failed > 0 then
  print("mismatches: " .. table.concat(failed, " "))
end
print(("%d passed, %d failed"):format(last - first + 1 - #failed, #failed))
os.exit(#failed == 0 and 0 or 1, true)
