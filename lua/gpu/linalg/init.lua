-- Dense linear algebra. docs/linear-algebra.md describes it.
local blame = require("gpu.blame")
local factors = require("gpu.linalg.factors")
local solve = require("gpu.linalg.solve")
local svd = require("gpu.linalg.svd")

---@type gpu.Linalg
local functions = {
  solve = blame.public("gpu.solve(a, b)", solve),
  lstsq = blame.public("gpu.lstsq(a, b [, options])", svd.lstsq),
  cholesky = blame.public("gpu.cholesky(a [, options])", factors.cholesky),
  qr = blame.public("gpu.qr(a [, options])", factors.qr),
  svd = blame.public("gpu.svd(a [, options])", svd.svd),
  eigh = blame.public("gpu.eigh(a [, options])", factors.eigh),
}

return { functions = functions }
