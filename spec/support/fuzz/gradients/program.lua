-- Writes a function to differentiate: a few stages on views of its arrays, and a loss that weighs what they wrote.
local grammar = require("spec.support.fuzz.grammar")
local kernels = require("spec.support.fuzz.gradients.kernels")
local oracle = require("spec.support.fuzz.gradients.oracle")
local Random = require("spec.support.random")
local ROUNDS = require("spec.support.fuzz.program").ROUNDS
local stages = require("spec.support.fuzz.gradients.stages")

-- reduce.lua keeps everything up to the definition of `apply`.
local PRELUDE = [[
local gpu, round = ...
local atan2 = math.atan2 or math.atan
local function list(n, item) local t = {} for i = 1, n do t[i] = item(i) end return t end
local function noise(seed) return math.sin(seed * 12.9898 + round) * 43758.5453 % 2 - 1 end
local function numbers(seed, n, m)
  return list(n, function(i) return m and numbers(seed + i / 7, m) or noise(seed + i * 1.618) end)
end
local function weigh(x) return (x * gpu.array(numbers(99, x.shape[1], x.shape[2]))):sum() end
local Vec = {}
Vec.__index = Vec
local function vec(x, y) return setmetatable({x = x, y = y}, Vec) end
function Vec.__add(a, b) return vec(a.x + b.x, a.y + b.y) end
function Vec.__mul(a, by) return vec(a.x * by, a.y * by) end
function Vec.dot(a, b) return a.x * b.x + a.y * b.y end
function Vec.length(a) return math.sqrt(a:dot(a)) end
function Vec.turned(a, by) return vec(a.x, a.y) * math.cos(by) + vec(-a.y, a.x) * math.sin(by) end
local function scaler(by) return function(x) return by * x end end
local function softened(a, b) if a < 0.21 then return a * b end return a / (1 + b * b) end
local function ascending(a, b) return a < b end
local function apply(fn, ...) return fn(...) end]]

-- What the function may capture, which is constant.
local CONSTANTS = {
  { "shift", "({@(1|2), 3, @(1|2)})[round]" },
  { "fixed", "gpu.array(numbers(11, w))" },
  { "holes", "gpu.array(list(w, function(j) return j % 3 * 0.75 end))" },
  { "index", 'gpu.array(list(w, function(j) return (j * j + round) % w + 1 end), "int32")' },
  { "order", 'gpu.array(list(w, function(j) return (w + 2 - j) % w + 1 end), "int32")' },
  { "count", 'gpu.array(list(w, function(j) return (j * 5 + round + @(0|2|4)) % 6 end), "int32")' },
  { "longest", "({@(9|9|40|300), @(70|300|1000|1500|4000), @(3|130|600)})[round]", needed_by = "lengths" },
  { "lengths", 'gpu.array(list(w, function(j) return j == math.min(w, 2) and longest or j % 5 end), "int32")' },
  { "columns", 'gpu.array(list(w, function(j) return j end), "int32")' },
  { "rows", 'gpu.array(list(h, function(i) return {i} end), "int32")' },
}

-- Whole numbers are among them, since a kernel would take those for integers if they were not tracked.
local ARGUMENTS = {
  { "a", "gpu.array(numbers(1, w))" },
  { "b", "gpu.array(numbers(2, w))" },
  { "wide", "gpu.array(numbers(3, 2 * w))" },
  { "m", "gpu.array(numbers(4, h, w))" },
  { "q", "gpu.array(numbers(5, h, w))" },
  { "tall", "gpu.array(numbers(6, w, h))" },
  { "particles", "gpu.records(list(w, function(j) return {at = noise(j), speed = noise(-j)} end))" },
  { "k", "({@(0.8|2|-0.7), @(1|0.45), -1.3})[round]" },
  {
    "p",
    "{rate = 0.35, inner = {gain = @(-1|0.9)}, taps = @(numbers(7, 4)|numbers(7, 4)|{1, -2, round, -1}), "
      .. "bodies = list(3, function(i) return {mass = i, charge = noise(i + 0.5)} end)}",
  },
}

-- The function's own variables. The arrays among them are not tracked until something tracked is written to them.
local LOCALS = {
  { "c", "gpu.@(zeros(w)|full(w, 0.4))" },
  { "g", "gpu.@(zeros({h, w})|full({h, w}, -0.2))" },
  { "s", "@(k * 0.5|k - 0.25|0.6)" },
  { "scales", "{k, k * k - 0.5, 0.7}" },
}

-- For each rank, the variables that a stage may set, and the views. Two views of one array share no cell if each has a
-- `part`, and those differ.
local TARGETS = { { "a", "b", "c" }, { "m", "q", "g" } }
local VIEWS = {
  {
    { 5, { "a" } },
    { 5, { "b" } },
    { 2, { "c" } },
    { 1, { "a", "[{{w, 1, -1}}]" } },
    { 1, { "wide", "[{{1, w}}]" } },
    { 1, { "wide", "[{{2, w + 1}}]" } },
    { 1, { "wide", "[{{1, 2 * w, 2}}]", part = "odd" } },
    { 1, { "wide", "[{{2, 2 * w, 2}}]", part = "even" } },
    { 1, { "m", "[h]" } },
    { 1, { "tall", "[{{}, 1}]" } },
    { 0.5, { "particles", ".fields.at" } },
  },
  {
    { 5, { "m" } },
    { 5, { "q" } },
    { 2, { "g" } },
    { 2, { "tall", ":transpose()" } },
    { 1, { "m", "[{{h, 1, -1}}]" } },
    { 1, { "q", "[{{}, {w, 1, -1}}]" } },
  },
}

local function mentions(text, name)
  return text:find("%f[%w_.]" .. name .. "%f[^%w_]") ~= nil
end

local function indented(text)
  return "  " .. text:gsub("\n", "\n  ")
end

local function expand(random, text)
  return grammar.write(random, { program = { text } })
end

-- A view that shares no cell with any of `others`. It is often of an array that an earlier stage has written.
local function pick_view(random, rank, others, written)
  for attempt = 1, math.huge do
    local view = random:weighted(VIEWS[rank])
    local is_apart = attempt > 2 or written[view[1]] or not next(written)
    for _, other in ipairs(others) do
      is_apart = is_apart and (view[1] ~= other[1] or (view.part and other.part and view.part ~= other.part))
    end
    if is_apart then
      return view
    end
  end
end

-- Declares the views that `text` uses, and notes in `written` the arrays that it writes.
local function declare_views(random, text, plan, written)
  local rules, rank = plan.rules, plan.rank
  local taken, names, views = { rules.writes and { rules.writes } }, {}, {}
  local before = grammar.merge(written)
  for _, role in ipairs({ { "z", rank }, { "bins", 1 }, { "x", rank }, { "y", rank }, { "row", 1 }, { "grid", 2 } }) do
    local name = role[1]
    if mentions(text, name) then
      local view = pick_view(random, role[2], taken, before)
      if name == "z" or name == "bins" then
        written[view[1]] = true
        taken[#taken + 1] = not rules.may_overlap and view or nil
      end
      names[#names + 1], views[#views + 1] = name, view[1] .. (view[2] or "")
    end
  end
  return names[1] and ("local %s = %s\n"):format(table.concat(names, ", "), table.concat(views, ", ")) or ""
end

local function write_stage(random, plan, written)
  local target = random:pick(TARGETS[plan.rank])
  local text = grammar.write(
    random,
    grammar.merge(kernels.common, { load = { "$read" } }, kernels.ranks[plan.rank], stages.ranks[plan.rank], {
      target = { target },
      feature = { plan.has_long_loop and "$long_loop" or "$statement" },
    }, plan.rules)
  )
  local views = declare_views(random, text, plan, written)
  for _, name in ipairs({ target, "s" }) do
    written[name] = written[name] or text:find("%f[%w_]" .. name .. " = ") and true
  end
  if plan.rules.writes then
    written[plan.rules.writes] = true
  end
  if plan.is_checkpointed and text:find("^" .. target .. " = gpu") and mentions(text, "x") then
    text = ("%s = gpu.checkpoint(function(x, k)\n%s\nend)(x, k)"):format(
      target,
      indented((text:gsub("^%a =", "return")))
    )
  elseif plan.is_checkpointed then
    text = ("gpu.checkpoint(function()\n%s\nend)()"):format(indented(text))
  end
  return ("%s\n%s\nend"):format(
    plan.repeats and "for _ = 1, " .. plan.repeats .. " do" or "do",
    indented(views .. text)
  )
end

-- The choices that stand however many programs are turned down, so that the harder kinds keep their share.
local function make_plan(random)
  local plan = { is_checkpointed = random:chance(0.06), is_large = random:chance(0.15) }
  local function add(choices)
    local rules = random:weighted(choices)
    table.insert(plan, random:integer(1, #plan + 1), {
      rules = rules,
      rank = rules.rank or random:pick({ 1, 1, 2 }),
      has_long_loop = not plan.is_large and random:chance(0.15),
      is_checkpointed = random:chance(0.12),
      repeats = random:chance(0.2) and random:integer(2, 3),
    })
  end
  for _ = 1, random:weighted({ { 12, 1 }, { 7, 2 }, { 1, 3 } }) do
    add(stages)
  end
  for _ = 1, random:pick({ 0, 0, 1, 1, 2 }) do
    add(stages.expressions)
  end
  return plan
end

local function write_sizes(random, is_large)
  local h, w = random:integer(2, 5), random:integer(5, 40)
  if is_large then
    h = random:pick({ 1, 4, 18 })
    w = math.ceil(random:integer(1050, 1400) / h)
  end
  local text = "local h, w = ({%d, %d, %d})[round], ({%d, %d, %d})[round]"
  return text:format(h, random:integer(2, 3), random:integer(1, 2), w, random:integer(4, 7), random:integer(1, 3))
end

local function write_body(random, plan)
  local written, parts = {}, {}
  for index, stage in ipairs(plan) do
    parts[index] = write_stage(random, stage, written)
  end
  local body = table.concat(parts, "\n")
  body = plan.is_checkpointed and ("gpu.checkpoint(function()\n%s\nend)()"):format(indented(body)) or body
  local lines = { body, "local loss = " .. (written.s and "s" or "0") }
  for _, name in ipairs({ "a", "b", "c", "wide", "m", "q", "g", "tall" }) do
    if written[name] or (mentions(body, name) and random:chance(0.2)) then
      lines[#lines + 1] = ("loss = loss + weigh(%s)"):format(name)
    end
  end
  lines[#lines + 1] = written.particles and "loss = loss + weigh(particles.fields.at) * weigh(particles.fields.speed)"
  body = table.concat(lines, "\n") .. "\nreturn loss"
  for _, variable in ipairs(LOCALS) do
    if mentions(body, variable[1]) then
      body = ("local %s = %s\n%s"):format(variable[1], expand(random, variable[2]), body)
    end
  end
  return body
end

local function write(random, plan)
  local body = write_body(random, plan)
  local lines, names, values = { PRELUDE, write_sizes(random, plan.is_large) }, {}, {}
  for _, constant in ipairs(CONSTANTS) do
    if mentions(body, constant.needed_by or constant[1]) then
      lines[#lines + 1] = ("local %s = %s"):format(constant[1], expand(random, constant[2]))
    end
  end
  for _, argument in ipairs(ARGUMENTS) do
    if mentions(body, argument[1]) or argument[1] == "k" then
      names[#names + 1], values[#values + 1] = argument[1], expand(random, argument[2])
    end
  end
  lines[#lines + 1] = ("local function f(%s)\n%s\nend"):format(table.concat(names, ", "), indented(body))
  return ("%s\nreturn f, %s\n"):format(table.concat(lines, "\n"), table.concat(values, ", "))
end

-- Only the oracle sifts the programs. One whose loss hardly depends on its arguments would show nothing.
local function is_fit(source)
  local steepest = 0
  for round = ROUNDS, 1, -1 do
    local outcome = oracle.run(source, round)
    if outcome.undefined then
      return false
    end
    steepest = math.max(steepest, math.abs(outcome.slope))
  end
  return steepest > 0.01
end

return function(seed)
  local random = Random.new(seed)
  for _ = 1, 20 do
    local plan = make_plan(random)
    for _ = 1, 30 do
      local source = write(random, plan)
      if is_fit(source) then
        return source
      end
    end
  end
  error("the grammar gives no fit program for seed " .. seed)
end
