local compare = require("spec.support.fuzz.compare")
local gpu = require("gpu")
local kinds = require("spec.support.fuzz.kinds")
local random = require("spec.support.random")

-- Defines a spec for each of this run's seeds from `first` to `last`, of the kind with that name.
return function(it, first, last, kind)
  for _, seed in ipairs(random.share_of_seeds(first, last)) do
    it("seed " .. seed, function()
      compare.assert_agrees(gpu, seed, kinds[kind])
    end)
  end
end
