-- Generates text with examples/gpt2.lua's model and with one in NumPy, in turns. The tokens must be the same.
--
--   tools/with-host lua5.4 bench/gpt2.lua FOLDER [TOKENS [PROMPT]]
--
-- A time covers the prompt and the new tokens, but not loading the model. It is the least of several runs, so it does
-- not cover building the kernels either.
local gpu = require("gpu")
local load_model = require("examples.gpt2.model")
local system = require("bench.system")

local TURNS, RUNS = 3, 3

local folder = arg[1] or system.refuse("name the model's folder, as for examples/gpt2.lua")
local count = math.floor(assert(tonumber(arg[2] or 100), "the tokens must be a number"))
local model = load_model(folder)
local prompt = model.encode(arg[3] or "Alan Turing theorized that computers would one day become")
if #prompt == 0 then
  system.refuse("the prompt is empty")
end

---@return number seconds, string[] tokens
local function with_gpu()
  local least, tokens = math.huge, nil
  for _ = 1, RUNS do
    local started, made = gpu.clock(), {}
    model.generate(prompt, count, function(id)
      made[#made + 1] = ("%d"):format(id)
    end)
    least, tokens = math.min(least, gpu.clock() - started), made
  end
  return least, tokens
end

---@return number seconds, string tokens
local function with_numpy()
  local command = "tools/python bench/scripts/gpt2_with_numpy.py %s %s %s " .. table.concat(prompt, " ")
  local seconds, tokens = system.run(command, folder, RUNS, count):match("^(%S+) ?([%d ]*)")
  return assert(tonumber(seconds)), tokens
end

local ours, theirs, made = math.huge, math.huge, 0
for _ = 1, TURNS do
  local our_seconds, tokens = with_gpu()
  local their_seconds, their_tokens = with_numpy()
  if table.concat(tokens, " ") ~= their_tokens then
    error(("the tokens differ:\nlua-gpu %s\nNumPy   %s"):format(table.concat(tokens, " "), their_tokens), 0)
  end
  ours, theirs, made = math.min(ours, our_seconds), math.min(theirs, their_seconds), #tokens
end
print(("The same %d tokens after a prompt of %d, on %s (%s)"):format(made, #prompt, gpu.device().id, gpu.device().name))
print(("lua-gpu %8.1f tokens a second"):format(made / ours))
print(("NumPy   %8.1f tokens a second"):format(made / theirs))
print(("lua-gpu has %.2f times NumPy's speed"):format(theirs / ours))
