-- Expands a grammar of text, for the programs whose oracle needs no bounds on their values.
--
--   $name             a random item of rules[name]; deep in a program, one of rules[name .. "_leaf"] if there are any
--   $NAME             the same as $name, but chosen once for the whole program
--   @(one|other)      one of these
--   !(right|wrong)    the first, unless this is where the program's mistake is planted
--
-- An item is a text, or a {weight, text} pair. A bitwise or is written `\|`.
local grammar = {}

local DEEPEST = 5

local function alternatives(group)
  local found, level, start = {}, 0, 2
  for position, character in group:gmatch("()([()|])") do
    level = level + (character == "(" and 1 or character == ")" and -1 or 0)
    if level == 0 or (level == 1 and character == "|" and group:sub(position - 1, position - 1) ~= "\\") then
      found[#found + 1], start = group:sub(start, position - 1), position + 1
    end
  end
  return found
end

local function choose(random, items)
  local weighted = {}
  for index, item in ipairs(items) do
    weighted[index] = type(item) == "table" and item or { 1, item }
  end
  return random:weighted(weighted)
end

local function expand(state, text, depth)
  local written, position = "", 1
  while true do
    local at = text:find("[$@]", position)
    if not at then
      return written .. text:sub(position)
    end
    written = written .. text:sub(position, at - 1)
    local group = text:match("^@(%b())", at)
    local name = not group and text:match("^%$([%a_]+)", at)
    local part = state.chosen[name]
    if group then
      part = expand(state, state.random:pick(alternatives(group)), depth)
    elseif not part then
      local key = name:lower()
      local items = depth >= (state.rules.deepest or DEEPEST) and state.rules[key .. "_leaf"] or state.rules[key]
      part = expand(state, choose(state.random, assert(items, key)), depth + 1)
      state.chosen[name] = name ~= key and part or nil
    end
    if part:find("\n") then
      part = part:gsub("\n", "\n" .. ("\n" .. written):match(".*\n( *)"))
    end
    written, position = written .. part, at + 1 + #(group or name)
  end
end

-- A text of rules.program. With `plant`, it has one mistake, if it has a place for any.
function grammar.write(random, rules, plant)
  local text = expand({ random = random, rules = rules, chosen = {} }, "$program", 0)
  local mistake, count = plant and random:integer(1, select(2, text:gsub("!%b()", ""))), 0
  text = text:gsub("!(%b())", function(group)
    local choices = alternatives(group)
    count = count + 1
    return choices[count == mistake and random:integer(2, #choices) or 1]
  end)
  return (text:gsub("\\|", "|"):gsub("\n *\n", "\n"))
end

-- One set of rules from several, of which the later prevail.
function grammar.merge(...)
  local merged = {}
  for _, rules in ipairs({ ... }) do
    for name, items in pairs(rules) do
      merged[name] = items
    end
  end
  return merged
end

return grammar
