-- Keeps LuaJIT from compiling the code of groups. A trace holds on to the closures that it has met, and through them to
-- the arrays of some early call, whose memory would never come back. That code mostly calls C, so little is lost.
local jit = rawget(_G, "jit")

local FOLDER = jit and debug and debug.getinfo(1, "S").source:match("^(.*[/\\])interpret%.lua$")

---@param value any
---@param is_seen table
local function visit(value, is_seen)
  if is_seen[value] then
    return
  elseif type(value) == "table" then
    is_seen[value] = true
    for _, field in next, value do
      visit(field, is_seen)
    end
  elseif type(value) == "function" and debug.getinfo(value, "S").source:sub(1, #FOLDER) == FOLDER then
    is_seen[value] = true
    jit.off(value, true)
    for index = 1, debug.getinfo(value, "u").nups do
      visit(select(2, debug.getupvalue(value, index)), is_seen)
    end
  end
end

---@param roots table from which all the functions of this folder can be reached
return function(roots)
  if FOLDER then
    visit(roots, { [_G] = true })
  end
end
