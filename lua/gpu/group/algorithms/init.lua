-- The rules by which the algorithms work on the members' parts. Each leaves to the fallback what it cannot do that way,
-- and with that any wrong call, which so gets the message that one device gives.
--
--     parts.lua    a call on each member's rows, and the combining of partial results
--     derive.lua   the gradient of a result that was computed out of the tape's sight
require("gpu.group.algorithms.cg")
require("gpu.group.algorithms.folds")
require("gpu.group.algorithms.lines")
require("gpu.group.algorithms.moves")
require("gpu.group.algorithms.products")
require("gpu.group.algorithms.reductions")
require("gpu.group.algorithms.selections")
