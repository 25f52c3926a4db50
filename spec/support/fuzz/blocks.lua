-- Cooperative kernels that are free of races, and whose barriers every thread reaches.
--
-- The ordinary grammar writes them, in one of two views:
--   "block"   sees only names that a block's threads share, so its loops, branches and jumps may hold barriers
--   "thread"  sees every name, but assigns only its own, which are marked `varies`, and jumps past no barrier
local host = require("spec.support.host")
local statements = require("spec.support.fuzz.statements")
local value = require("spec.support.fuzz.value")
local writer = require("spec.support.fuzz.writer")

local blocks = {}

blocks.HAZARD_CHANCE = 0.5

-- Short warps, short vectors, and sizes that fill them.
local SHAPES = {
  { 1 },
  { 2 },
  { 7 },
  { 16 },
  { 32 },
  { 33 },
  { 37 },
  { 64 },
  { 96 },
  { 131 },
  { 1, 5 },
  { 5, 7 },
  { 9, 4 },
  { 17, 3 },
  { 16, 16 },
  { 3, 2, 7 },
  { 8, 1, 5 },
}

function blocks:declare(text, kind, bound, properties)
  local variable = writer.declare(self, text, kind, bound, properties)
  -- An accumulator starts from a thread's value, whatever the view.
  variable.varies, variable.owner = self.view == "thread" or variable.update ~= nil, self.routine
  return variable
end

function blocks:find(test)
  return writer.find(self, function(variable)
    local is_outer = variable.owner ~= self.routine
    -- An inner function may have a `hash` of its own.
    if (variable.varies and self.view == "block") or (variable.update and is_outer) or self:is_in_flux(variable) then
      return false
    elseif is_outer or (self.view == "thread" and not variable.varies) then
      return test(setmetatable({ assignable = false, spare = false }, { __index = variable }))
    end
    return test(variable)
  end)
end

-- Gives what `body` returns in the thread's view.
function blocks:as_thread(body)
  local result
  self:with(self, { view = "thread" }, function()
    result = body()
  end)
  return result
end

local function fold_something(self)
  self:fold(self:number("integer", 0))
end

-- Runs `body` in the thread's view. Threads may leave it only by `exits`, or by `finish` if that is given.
function blocks:apart(body, exits, finish)
  self:with(self.place, { exits = exits or {} }, function()
    self:with(self.routine, { finish = finish or fold_something }, function()
      self:as_thread(body)
    end)
  end)
end

-- What it declares stays in scope, and so lives across the barriers that follow.
function blocks:thread_work()
  self:apart(function()
    for _ = 1, self.random:integer(1, 2) do
      self.routine.fuel = self.routine.fuel - 1
      self:statement()
    end
  end)
  return true
end

local function barrier(self)
  self:line("gpu.barrier()")
  return true
end

local function thread_variables(self)
  return self:as_thread(function()
    return self:variables()
  end)
end

-- Some threads, and not all, take each of `exits`. What follows shows in the results of those that do not.
local function leave_by(self, exits, finish)
  self:apart(function()
    for _, exit in ipairs(exits) do
      local offset = self:number("integer", 0, 100)
      self:line("if (j + %s) %% %d == 1 then %s end", offset, self.random:integer(2, 5), exit)
      self:fold(self:literal("integer"))
    end
    self:exit()
    self:sequence(1)
  end, exits, finish)
end

-- Threads part after a barrier, and meet again in two stages.
local function staged_meeting(self)
  if self.indent > 3 or self.routine.fuel <= 0 then
    return nil
  end
  local near, far = self:name("near"), self:name("far")
  self:line("do")
  self:indented(function()
    self:line("do")
    self:indented(function()
      -- This jump puts the barrier inside the region that the threads leave.
      self:line("if %s then goto %s end", self:rare_condition().text, near)
      self:wait()
      leave_by(self, { "goto " .. near, "goto " .. far })
    end)
    self:line("end")
    self:line("::%s::", near)
    leave_by(self, { "goto " .. far })
  end)
  self:line("end")
  self:line("::%s::", far)
  return true
end

-- The threads that do not take the branch all fail.
local function branch_or_failure(self)
  if not self:can_nest() then
    return nil
  end
  local tests = {}
  for index = 1, self.random:integer(1, 2) do
    local may_fail = self.hazards_left > 0 and self.random:chance(0.5)
    self.hazards_left = self.hazards_left - (may_fail and 1 or 0)
    tests[index] = self:as_thread(function()
      return may_fail and value.format("not %s", self:rare_condition())
        or value.format("%s ~= 0.3217", self:number("float", 1))
    end)
  end
  self:line("if %s then", table.concat(tests, self.random:pick({ " and ", " and ", " or " })))
  self:indented(function()
    self:together()
  end)
  self:line("else")
  self:line('  error("left behind")')
  self:line("end")
  return true
end

-- A function's last statements, at which threads may return one by one.
local function returning_apart(return_now)
  return function(self)
    if self.view == "block" and self.random:chance(0.4) then
      leave_by(self, {}, return_now)
    end
    return_now(self)
  end
end

-- Defines a function inside the kernel, in `view`. It takes a thread's integer, and returns another.
local function inner_function(self, view, fuel)
  local name, parameter = self:name("inner"), self:name("argument")
  self:line("local function %s(%s)", name, parameter)
  local accumulators
  self:with(self, { routine = self.routine, place = self.place, view = view }, function()
    accumulators = self:body({
      accumulate = { "hash" },
      fuel = fuel,
      calls = 0,
      begin = function()
        return self:as_thread(function()
          return self:declare(parameter, "integer", 2 ^ 20)
        end)
      end,
      finish = returning_apart(function()
        self:line("return hash")
      end),
    })
  end)
  return name, { parameters = { { kind = "integer", bound = 2 ^ 20 } }, results = { accumulators.hash } }
end

local function thread_function(self)
  if self.indent > 2 or self.place.passes > 10 then
    return nil
  end
  local name, signature = inner_function(self, "thread", self.random:integer(1, 2))
  return self:as_thread(function()
    return self:declare_results(self:declare(name, "function", 0, signature))
  end)
end

-- It may hold barriers, so it is called only here.
local function block_function(self)
  if self.indent > 1 then
    return nil
  end
  local name, signature = inner_function(self, "block", self.random:integer(2, 4))
  signature.text = name
  for _ = 1, self.random:integer(1, 2) do
    self:as_thread(function()
      self:declare_results(signature)
    end)
  end
  return true
end

local function by_method(name)
  return function(self)
    return self[name](self)
  end
end

local WAITS = {
  { 3, barrier },
  { 5, by_method("exchange") },
  { 4, by_method("collective") },
}

-- A few statements, of which one is sure to wait.
function blocks:together()
  local first = #self.scope + 1
  self:wait()
  self:sequence(1)
  self:fold_locals(first)
end

function blocks:wait()
  return self:produce(WAITS)
end

local function thread_hazard(self)
  local written
  self:apart(function()
    written = self:hazard()
  end)
  return written
end

local STEPS = {
  { 4, thread_hazard },
  { 10, blocks.wait },
  { 8, blocks.thread_work },
  { 2, thread_variables },
  { 1, by_method("private_array") },
  { 1, by_method("shared_array") },
  { 3, staged_meeting },
  { 1, branch_or_failure },
  { 1, thread_function },
  { 1.5, block_function },
  { 4, by_method("loop") },
}

function blocks:statement()
  if self.view == "block" and self.random:chance(0.65) then
    self:produce(STEPS)
  else
    statements.statement(self)
  end
end

local function sizes_by_round(self, shapes)
  local texts = {}
  for round, shape in ipairs(shapes) do
    texts[round] = { text = "{" .. table.concat(shape, ", ") .. "}" }
  end
  return self:by_round(texts)
end

local function product(sizes)
  return sizes[1] * (sizes[2] or 1) * (sizes[3] or 1)
end

-- A new block would build the kernel again, so only the grid changes with the round.
function blocks:grid()
  local grids, shape = { { 2 }, self.random:pick({ { 3 }, { 1, 2 }, { 2, 1, 2 } }), { 1 } }, self.random:pick(SHAPES)
  self:line("local shape = {grid = %s, block = {%s}}", sizes_by_round(self, grids), table.concat(shape, ", "))
  self.threads = self:dimension("threads", { product(shape), product(shape), product(shape) })
  return { self:dimension("blocks", { 2, product(grids[2]), 1 }), self.threads }
end

local PLACE = "local %s = ((gpu.%s(3) - 1) * gpu.%s(2) + gpu.%s(2) - 1) * gpu.%s() + gpu.%s()"

-- The block is `i` and the thread is `j`, as in the cells of the outputs.
local function declare_places(self, grid)
  self:line(PLACE, "i", "block_id", "grid_size", "block_id", "grid_size", "block_id")
  self:declare("i", "integer", grid[1].largest, { within = grid[1] })
  self:line(PLACE, "j", "thread_id", "block_size", "thread_id", "block_size", "thread_id")
  self:declare_memory()
  return self:as_thread(function()
    local id = self.random:pick({ "gpu.thread_id()", "gpu.thread_id(2)", "gpu.global_id()" })
    self:declare(id, "integer", 4 * grid[2].largest)
    return self:declare("j", "integer", grid[2].largest, { within = grid[2] })
  end)
end

function blocks:launch(grid)
  -- Checks between barriers change the code's shape, so it is worth having it with and without them.
  local options = not self.may_raise and self.random:chance(0.4) and "{unchecked = true}" or "{}"
  local outputs, hashes, totals = self:outputs(grid)
  local memory = self:global_memory(grid)
  self:line("local function kernel(%s)", value.list(memory))
  self.view = "block"
  self:body({
    accumulate = { "hash", "total" },
    fuel = self.random:integer(10, 20),
    calls = 2,
    outputs = outputs,
    begin = function()
      return declare_places(self, grid)
    end,
    finish = returning_apart(function()
      self:line("%s, %s = hash, total", hashes.cell, totals.cell)
      self:line("return")
    end),
  })
  self:line("gpu.kernel(kernel, %s):launch(shape, %s)", options, value.list(memory))
  self:line("return %s, %s", value.list(memory), value.list({ hashes, totals, host.unpack(outputs) }))
end

return blocks
