-- The kinds of random program. Each has `generate(seed)`, which gives a source, and the `oracle` that runs it.
local data = require("spec.support.fuzz.data")
local generate_gradients = require("spec.support.fuzz.gradients.program")
local generate_groups = require("spec.support.fuzz.groups.program")
local gradient_oracle = require("spec.support.fuzz.gradients.oracle")
local grammar = require("spec.support.fuzz.grammar")
local group_oracle = require("spec.support.fuzz.groups.oracle")
local host = require("spec.support.host")
local precision_oracle = require("spec.support.fuzz.precision_oracle")
local program = require("spec.support.fuzz.program")
local race_oracle = require("spec.support.fuzz.race_oracle")
local Random = require("spec.support.random")
local reference = require("spec.support.fuzz.reference")
local write_patterns = require("spec.support.fuzz.patterns.program")

-- Whether the rules define what each round does, and some round has a race exactly if one is wanted.
local function is_fit(source, oracle, wants_race)
  local has_race = false
  for round = 1, program.ROUNDS do
    -- A fold that raises ends the script, and so has no outcome.
    local has_ended, outcome = pcall(oracle.run, source, round)
    if not has_ended or outcome.undefined or (outcome.race and not wants_race) then
      return false
    end
    has_race = has_race or outcome.race ~= nil
  end
  return has_race == wants_race
end

-- Only the oracle sifts the programs. What the compiler makes of one has no say.
local function from_grammars(names, oracle, wants_race)
  local function generate(seed)
    local random = Random.new(seed)
    local rules = require("spec.support.fuzz.grammars." .. random:pick(names))
    rules = type(rules) == "function" and rules(random) or rules
    for _ = 1, 1000 do
      local source = ("%s\n%s\n"):format(data.PRELUDE, grammar.write(random, rules, wants_race))
      if is_fit(source, oracle, wants_race) then
        return source
      end
    end
    error("the grammar gives no fit program for seed " .. seed)
  end
  return { generate = generate, oracle = oracle }
end

-- The reference, with a phrase from the message of each limit that a kernel with tables may meet.
local with_limits = {
  run = reference.run,
  limits = {
    "the list has a hole",
    "a key that nothing bounds",
    "nothing bounds this key",
    "keeps adding fields or tables",
    -- Tables that have met share the types of their fields, so one may seem to hold what only the other does.
    "that it has not made itself",
  },
}

-- Whether the rules define what each round does, and some round raises exactly if that is wanted.
local function raises_as_wanted(source, wants_failure)
  local has_failure = false
  -- The last round is the smallest, and so the cheapest in which to turn a program down.
  for round = program.ROUNDS, 1, -1 do
    local outcome = reference.run_with_views(source, round)
    if outcome.undefined or (outcome.failures and not wants_failure) then
      return false
    end
    has_failure = has_failure or outcome.failures ~= nil
  end
  return has_failure == wants_failure
end

local function generate_patterns(seed)
  local random = Random.new(seed)
  local wants_failure = random:chance(0.1)
  for _ = 1, 1000 do
    local source = write_patterns(random, wants_failure)
    if raises_as_wanted(source, wants_failure) then
      return source
    end
  end
  error("the grammar gives no fit program for seed " .. seed)
end

return {
  elementwise = { generate = program.generate, oracle = reference },
  cooperative = { generate = program.generate_cooperative, oracle = reference },
  float32 = from_grammars({ "precision" }, precision_oracle, false),
  mixed = from_grammars({ "mixed" }, reference, false),
  objects = from_grammars({ "objects" }, with_limits, false),
  cdata = host.is_jit and from_grammars({ "cdata" }, with_limits, false) or nil,
  folds = from_grammars({ "folds" }, reference, false),
  accumulations = from_grammars({ "accumulations" }, race_oracle, false),
  patterns = { generate = generate_patterns, oracle = { run = reference.run_with_views } },
  ["race-free"] = from_grammars({ "idioms", "accesses", "grids" }, race_oracle, false),
  gradients = { generate = generate_gradients, oracle = gradient_oracle },
  groups = { generate = generate_groups, oracle = group_oracle },
  races = from_grammars({ "idioms", "accesses", "grids", "accumulations" }, race_oracle, true),
}
