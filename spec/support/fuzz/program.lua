-- Random programs in the kernel subset, for the host that is running. A seed always gives the same program.
--
-- A program is a chunk that takes the gpu module and a round, launches one kernel and returns its results. It
-- always ends, and its results are defined exactly.
local Random = require("spec.support.random")

local program = {}

-- The grammar is mutually recursive, so its parts meet as the methods of one object.
local function grammar(parts, base)
  local class = setmetatable({}, base)
  class.__index = class
  for _, part in ipairs(parts) do
    for name, member in pairs(require("spec.support.fuzz." .. part)) do
      assert(rawget(class, name) == nil, name .. " is defined twice")
      class[name] = member
    end
  end
  return class
end

local Elements = grammar({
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
})
local Blocks = grammar({ "blocks", "sharing" }, Elements)

program.ROUNDS = Elements.ROUNDS

local function write(Generator, seed, audit)
  local random = Random.new(seed)
  local hazards = random:chance(Generator.HAZARD_CHANCE) and random:integer(1, 2) or 0
  local generator = setmetatable({
    random = random,
    audit = audit,
    hazards_left = hazards,
    may_raise = hazards > 0,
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

-- Returns the source, and whether it may raise. With `audit`, it can run only on the reference.
function program.generate(seed, audit)
  return write(Elements, seed, audit)
end

-- The same for a cooperative kernel.
function program.generate_cooperative(seed, audit)
  return write(Blocks, seed, audit)
end

return program
