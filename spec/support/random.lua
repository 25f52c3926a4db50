-- A seeded generator (Lehmer's) that gives the same sequence on both hosts and shares no state with math.random.
local Random = {}
Random.__index = Random

local MODULUS = 2147483647

function Random.new(seed)
  local random = setmetatable({ state = (seed * 7919 + 12345) % (MODULUS - 1) + 1 }, Random)
  -- Neighbouring seeds start close together.
  for _ = 1, 4 do
    random:fraction()
  end
  return random
end

-- A number strictly between 0 and 1.
function Random:fraction()
  self.state = self.state * 48271 % MODULUS
  return self.state / MODULUS
end

function Random:integer(low, high)
  return low + math.floor(self:fraction() * (high - low + 1))
end

function Random:chance(probability)
  return self:fraction() < probability
end

-- An item of `list`, or nil if it is empty.
function Random:pick(list)
  return list[self:integer(1, #list)]
end

-- Shuffles `list` in place and returns it.
function Random:shuffle(list)
  for last = #list, 2, -1 do
    local other = self:integer(1, last)
    list[last], list[other] = list[other], list[last]
  end
  return list
end

-- The second item of one of the {weight, item} pairs in `choices`.
function Random:weighted(choices)
  local total = 0
  for _, choice in ipairs(choices) do
    total = total + choice[1]
  end
  local point = self:fraction() * total
  for _, choice in ipairs(choices) do
    point = point - choice[1]
    if point < 0 then
      return choice[2]
    end
  end
  error("no choice has any weight")
end

return Random
