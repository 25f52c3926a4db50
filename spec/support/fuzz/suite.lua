local compare = require("spec.support.fuzz.compare")
local gpu = require("gpu")
local random = require("spec.support.random")

-- Defines a spec for each of this run's seeds from `first` to `last`.
return function(it, first, last, generate)
  for _, seed in ipairs(random.share_of_seeds(first, last)) do
    it("seed " .. seed, function()
      compare.assert_agrees(gpu, seed, generate)
    end)
  end
end
