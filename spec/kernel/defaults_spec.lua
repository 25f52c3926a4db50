local cases = require("spec.cases.defaults")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local function outcome(case)
  local value = case.run()
  gpu.sync()
  return gpu.is_array(value) and value:totable() or value
end

local function assert_within(want, got, tolerance)
  if type(want) ~= "table" then
    return assert.near(want, got, tolerance * math.abs(want))
  end
  assert.equal(#want, #got)
  for i = 1, #want do
    assert_within(want[i], got[i], tolerance)
  end
end

describe("with no option set #schedules #doubles", function()
  for _, case in ipairs(cases) do
    local is_long = case.name:find("long") or case.name:find("counts at") or case.name:find("of a constant")
    if host.has_case(case) then
      it(case.name .. (is_long and " #heavy #long" or " #costly") .. (case.only and " #hosts" or ""), function()
        if case.fails then
          fails(case.fails, outcome, case)
        elseif case.within then
          assert_within(case.want, outcome(case), case.within)
        else
          assert.same(case.want, outcome(case))
        end
      end)
    end
  end
end)
