"""GPT-2 in NumPy, with a cache of keys and values. Prints the least seconds of some runs, and then the new tokens.

gpt2_with_numpy.py FOLDER RUNS COUNT ID...
"""

import json
import math
import pathlib
import sys
import time

import numpy
import safetensors.numpy

folder, runs, count, prompt = pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), [*map(int, sys.argv[4:])]
config = json.loads((folder / "config.json").read_text())
heads, depth = config["n_head"], config["n_embd"] // config["n_head"]
# The copies are NumPy's own arrays, for which it asks the system for huge pages.
weights = {
    name.removeprefix("transformer."): numpy.array(array, numpy.float32)
    for name, array in safetensors.numpy.load_file(folder / "model.safetensors").items()
}


def linear(x, name):
    return x @ weights[name + ".weight"] + weights[name + ".bias"]


def layer_norm(x, name):
    centred = x - x.mean(-1, keepdims=True)
    spread = numpy.sqrt((centred * centred).mean(-1, keepdims=True) + config["layer_norm_epsilon"])
    return centred / spread * weights[name + ".weight"] + weights[name + ".bias"]


def gelu(x):
    return 0.5 * x * (1 + numpy.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def softmax(x):
    powers = numpy.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def attend(x, name, cache, start, end):
    projected = linear(x, name + ".c_attn").reshape(len(x), 3, heads, depth).transpose(1, 2, 0, 3)
    cache[:, :, start:end] = projected[1:]
    keys, values = cache[:, :, :end]
    scores = projected[0] @ keys.mT / math.sqrt(depth)
    if len(x) > 1:
        scores = numpy.where(numpy.tri(len(x), end, start, bool), scores, -math.inf)
    return linear((softmax(scores) @ values).transpose(1, 0, 2).reshape(len(x), -1), name + ".c_proj")


def predict(ids, caches, start):
    end = start + len(ids)
    x = weights["wte.weight"][ids] + weights["wpe.weight"][start:end]
    for layer, cache in enumerate(caches):
        block = f"h.{layer}"
        x = x + attend(layer_norm(x, block + ".ln_1"), block + ".attn", cache, start, end)
        x = x + linear(gelu(linear(layer_norm(x, block + ".ln_2"), block + ".mlp.c_fc")), block + ".mlp.c_proj")
    return weights.get("lm_head.weight", weights["wte.weight"]) @ layer_norm(x[-1], "ln_f")


def generate():
    caches = numpy.empty((config["n_layer"], 2, heads, len(prompt) + count, depth), numpy.float32)
    ids, start, tokens = prompt, 0, []
    for _ in range(count):
        scores = predict(ids, caches, start)
        assert scores.dtype == numpy.float32
        token = int(scores.argmax())
        if token == config["eos_token_id"]:
            break
        tokens.append(token)
        ids, start = [token], start + len(ids)
    return tokens


least = math.inf
for _ in range(runs):
    started = time.perf_counter()
    tokens = generate()
    least = min(least, time.perf_counter() - started)
print(least, *tokens)
