-- Random programs in the kernel subset, for the host that is running. A seed always gives the same program.
--
-- A program is a chunk that takes the gpu module and a round, launches one kernel and returns its results. It
-- always ends, and its results are defined exactly.
local Random = require("spec.support.random")

local program = {}

-- The grammar is mutually recursive, so its parts meet as the methods of one object.
local Generator = {}
Generator.__index = Generator
for _, part in ipairs({
  "writer",
  "numbers",
  "conditions",
  "indexing",
  "statements",
  "loops",
  "routines",
  "hazards",
  "data",
  "launches",
}) do
  for name, member in pairs(require("spec.support.fuzz." .. part)) do
    assert(Generator[name] == nil, name .. " is defined twice")
    Generator[name] = member
  end
end

program.ROUNDS = Generator.ROUNDS

-- Returns the source, and whether it may raise. With `audit`, it can run only on the reference.
function program.generate(seed, audit)
  local random = Random.new(seed)
  local hazards = random:chance(0.3) and random:integer(1, 2) or 0
  local generator = setmetatable({
    random = random,
    audit = audit,
    hazards_left = hazards,
    lines = {},
    indent = 0,
    names = 0,
    scope = {},
  }, Generator)
  generator:prelude()
  local grid = generator:grid()
  generator:captures(grid)
  for _ = 1, random:integer(0, 2) do
    generator:helper()
  end
  generator:launch(grid)
  return table.concat(generator.lines, "\n") .. "\n", generator.hazards_left < hazards
end

return program
