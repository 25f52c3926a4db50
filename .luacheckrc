-- Code here runs on both hosts, and may test for what only one has.
std = "lua54+luajit"
max_line_length = 120
include_files = { "**/*.lua", "bin/*", "*.rockspec", ".luacheckrc" }
exclude_files = { "build" }

files["spec/**/*_spec.lua"] = { std = "+busted" }
files["examples/love"] = { std = "luajit+love" }

-- Declarations for editors: nothing in it has a body.
files["**/meta.lua"] = { unused = false, ignore = { "241" } }
files["lua/gpu/meta"] = { unused = false, ignore = { "241" } }
