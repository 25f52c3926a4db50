-- The rules of the arrays themselves, a file for each job.
require("gpu.group.memory.expressions")
require("gpu.group.memory.making")
require("gpu.group.memory.reading")
require("gpu.group.memory.views")
require("gpu.group.memory.writing")
