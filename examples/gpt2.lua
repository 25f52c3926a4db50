-- Continues a text with a GPT-2 language model, by always taking the likeliest next token.
--
--   lua examples/gpt2.lua FOLDER [PROMPT [TOKENS]]
--
-- FOLDER has model.safetensors, config.json, vocab.json and merges.txt. Hugging Face's client fetches a small model:
--
--   hf download distilbert/distilgpt2 model.safetensors config.json vocab.json merges.txt --local-dir FOLDER
package.path = (arg[0]:match(".*/") or "") .. "../?.lua;" .. package.path
local load_model = require("examples.gpt2.model")

local folder = assert(arg[1], "name the model's folder: lua examples/gpt2.lua FOLDER [PROMPT [TOKENS]]")
local prompt = arg[2] or "The best way to learn a language is"
local count = math.floor(assert(tonumber(arg[3] or 40), "the tokens must be a number"))
assert(count >= 0, "the tokens must not be negative")

local model = load_model(folder)
local ids = model.encode(prompt)
io.write(prompt)
model.generate(ids, count, function(id)
  io.write(model.decode(id))
  io.flush()
end)
print()
