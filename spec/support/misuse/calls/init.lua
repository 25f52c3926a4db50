-- The calls of all the files of this folder, by name.
for _, subject in ipairs({ "core", "arrays", "elementary", "files", "gradients", "linalg" }) do
  require("spec.support.misuse.calls." .. subject)
end

return require("spec.support.misuse.calls.add").calls
