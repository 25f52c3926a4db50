-- The work of tools/fuzz, on one host under one schedule.
local compare = require("spec.support.fuzz.compare")
local kinds = require("spec.support.fuzz.kinds")
local reduce = require("spec.support.fuzz.reduce")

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

local failed = {}
for seed = first, last do
  -- Written first, so that a crash or a hang names its seed.
  io.write("seed ", seed, ": ")
  io.flush()
  local started, source = gpu.clock(), kind.generate(seed)
  local mismatch = compare.mismatch(gpu, source, kind.oracle)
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
  print(mismatch and compare.report(mismatch, source) or ("agrees (%.1f s)"):format(gpu.clock() - started))
  if not pcall(gpu.sync) then
    print("the device is lost, so the later seeds have not run")
    os.exit(1, true)
  end
end

if #failed > 0 then
  print("mismatches: " .. table.concat(failed, " "))
end
print(("%d passed, %d failed"):format(last - first + 1 - #failed, #failed))
os.exit(#failed == 0 and 0 or 1, true)
