-- Shrinks a random program by dropping statements for as long as it still shows a fault.
local function split(source)
  local lines = {}
  for line in source:gmatch("([^\n]*)\n") do
    lines[#lines + 1] = line
  end
  return lines
end

local function indent_of(line)
  return #line:match("^ *")
end

local function continues_statement(line)
  return line:find("^ *end$") or line:find("^ *else") or line:find("^ *until ")
end

-- The last line of the statement that starts at line `first`.
local function statement_end(lines, first)
  local last, indent = first, indent_of(lines[first])
  while lines[last + 1] do
    local next_indent = indent_of(lines[last + 1])
    if next_indent < indent or (next_indent == indent and not continues_statement(lines[last + 1])) then
      break
    end
    last = last + 1
  end
  return last
end

-- A loop needs its counter and its exit to end, a function its results, and a name its declaration.
local function is_needed(previous, line, rest)
  if continues_statement(line) or line:find("^ *count%d+ = ") or line:find("then break end$") then
    return true
  elseif line:find("%-%- against races$") then
    return true
  elseif previous:find("::again") then
    return true -- This block advances the counter of a loop made of goto.
  elseif line:find("^  return") or line:find("^return") or line:find("^gpu") or line:find("^module") then
    return true
  end
  local names = line:match("^ *local function ([%w_]+)")
    or line:match("^function module.([%w_]+)")
    or line:match("^ *local ([^=]*)")
  for name in (names or ""):gmatch("[%w_]+") do
    if rest:find("%f[%w_]" .. name .. "%f[^%w_]") then
      return true
    end
  end
  return false
end

-- `is_faulty(source)` tells whether a smaller program still shows the fault.
return function(source, is_faulty)
  local lines = split(source)
  -- The prelude ends with the definition of apply, or else is one line, and stays whole.
  local prelude = #split(source:match("^.-function apply[^\n]*\n") or "\n")
  repeat
    local before, first = #lines, prelude + 1
    while lines[first] do
      local rest = table.concat(lines, "\n", statement_end(lines, first) + 1) .. "\n"
      local smaller = table.concat(lines, "\n", 1, first - 1) .. "\n" .. rest
      if not is_needed(lines[first - 1], lines[first], rest) and load(smaller) and is_faulty(smaller) then
        source, lines = smaller, split(smaller)
      else
        first = first + 1
      end
    end
  until #lines == before
  return source
end
