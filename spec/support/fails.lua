-- The message of the error that `action` must raise, after checking that it contains `text`.
return function(text, action, ...)
  local ok, message = pcall(action, ...)
  if ok then
    error(("expected an error with '%s', and there was none"):format(text), 2)
  elseif not tostring(message):find(text, 1, true) then
    error(("expected an error with '%s', got: %s"):format(text, tostring(message)), 2)
  end
  return message
end
