-- Prints the table of registers in docs/performance.md: lua-gpu's on this host, then the hand-written twin's.
local code = require("bench.code")

print("| row | sm_" .. table.concat(code.architectures, " | sm_") .. " |")
print(("| --- "):rep(#code.architectures + 1) .. "|")
local compiler
for _, row in ipairs(code.rows()) do
  local sources, cells = code.generated(row), {}
  for index, architecture in ipairs(code.architectures) do
    local twin, most = code.twin(row, architecture), 0
    for _, source in ipairs(sources) do
      most = math.max(most, code.inspect(source, architecture).registers)
    end
    cells[index], compiler = ("%d / %d"):format(most, twin.registers), twin.compiler
  end
  print(("| `%s` | %s |"):format(row, table.concat(cells, " | ")))
end
print("\nNVRTC " .. compiler)
