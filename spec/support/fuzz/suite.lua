local compare = require("spec.support.fuzz.compare")
local gpu = require("gpu")
local kinds = require("spec.support.fuzz.kinds")

-- Gives a function that checks a seed's program of the kind with that name.
return function(kind)
  return function(seed)
    compare.assert_agrees(gpu, seed, kinds[kind])
  end
end
