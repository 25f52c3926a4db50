-- Printing figures and verdicts.
local report = {}

---@type string[]
report.missed = {}
report.targets = 0

local row_name = ""

---@param seconds number
---@return string
function report.duration(seconds)
  if seconds >= 1 then
    return ("%.2f s"):format(seconds)
  end
  return seconds >= 1e-3 and ("%.2f ms"):format(seconds * 1e3) or ("%.2f us"):format(seconds * 1e6)
end

---@param name string
---@param title string
function report.heading(name, title)
  row_name = name
  print(("\n%s: %s"):format(name, title))
end

---Prints each contender's time, and its ratio to the first's.
---@param contenders bench.Contender[]
function report.times(contenders)
  for _, contender in ipairs(contenders) do
    local spread = ("(%s to %s)"):format(report.duration(contender.least), report.duration(contender.most))
    local ratio = contender.median / contenders[1].median
    print(("  %-50s %10s  %-26s %7.2fx"):format(contender.name, report.duration(contender.median), spread, ratio))
  end
end

---@param wanted string
---@param measured string
---@param met boolean
function report.target(wanted, measured, met)
  print(("  %-6s %s: %s"):format(met and "met" or "MISSED", wanted, measured))
  report.targets = report.targets + 1
  report.missed[#report.missed + 1] = not met and row_name or nil
end

return report
