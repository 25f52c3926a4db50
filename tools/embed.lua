-- Writes the C file behind src/base/embedded.h.
--
--   lua tools/embed.lua OUTPUT kernels/FOLDER/FILE...
--
-- The rockspec runs this with whichever Lua it builds for, so it keeps to what 5.1 and 5.4 share.

local BYTES_PER_LINE = 24

---Bytes rather than a string literal: C11 promises only 4,095 characters in one.
---@param name string
---@param text string
---@return string
local function byte_array(name, text)
  local lines = { ("static const unsigned char %s[] = {"):format(name) }
  for first = 1, #text, BYTES_PER_LINE do
    lines[#lines + 1] = "    " .. table.concat({ text:byte(first, first + BYTES_PER_LINE - 1) }, ",") .. ","
  end
  lines[#lines + 1] = "    0};\n"
  return table.concat(lines, "\n")
end

---A device's compiler cannot see kernels/, so includes are resolved here.
---@param folder string
---@param name string
---@return string
local function read_kernel(folder, name)
  local file = assert(io.open("kernels/" .. folder .. name, "rb"))
  -- Git may check the file out with Windows' line ends, which the helpers' templates do not allow.
  local text = assert(file:read("*a")):gsub("\r\n", "\n")
  file:close()
  return (
    text:gsub('#include "([%w_./-]+)"\n', function(included)
      local other, file_name = included:match("^%.%./(%w+/)(.*)$")
      return read_kernel(other or folder, file_name or included)
    end)
  )
end

local paths = { ... }
local arrays, lookups = {}, {}
for index = 2, #paths do
  local folder, name = paths[index]:match("^kernels/(%w+/)([%w_.-]+)$")
  assert(name, "not in a folder of kernels/: " .. paths[index])
  local variable = "text_" .. (index - 1)
  arrays[#arrays + 1] = byte_array(variable, read_kernel(folder, name))
  lookups[#lookups + 1] = ('    if (strcmp(name, "%s") == 0)\n        return (const char *)%s;\n'):format(
    folder .. name,
    variable
  )
end

local output = assert(io.open(assert(paths[1], "usage: embed.lua OUTPUT kernels/FOLDER/FILE..."), "wb"))
assert(
  output:write(
    "/* Generated from kernels/ by tools/embed.lua. */\n",
    '#include "base/embedded.h"\n\n#include <string.h>\n\n',
    table.concat(arrays, "\n"),
    "\nconst char *embedded_text(const char *name) {\n",
    table.concat(lookups),
    "    return NULL;\n}\n"
  )
)
assert(output:close())
