-- We declare the interfaces of drivers and codecs ourselves, and nothing at run time would notice a mistake in them.
local declarations = require("spec.support.declarations")
local files = require("spec.support.files")

local function header_of(api)
  return files.read(files.list("src", api .. "_api.h")[1])
end

-- What the check says of a header in which `right` has become `wrong`.
local function problems_with(api, right, wrong)
  local header = header_of(api)
  local first, last = header:find(right, 1, true)
  return (declarations.check(api, header:sub(1, assert(first, right) - 1) .. wrong .. header:sub(last + 1)))
end

describe("our declarations #toolkit #nodevice", function()
  for _, api in ipairs({ "cuda", "nvrtc", "opencl", "png", "jpeg", "zip", "cublas", "clblast", "cblas" }) do
    it("of " .. api .. " agree with the vendor's headers", function()
      local problems, checked = declarations.check(api, header_of(api))
      assert.same({}, problems)
      local _, entries = header_of(api):gsub("\n +X%(", "")
      assert.is_true(entries > 0 and checked >= entries)
    end)
  end
end)

describe("the check of declarations #toolkit #nodevice", function()
  it("finds a wrong width, also behind a pointer and in a result", function()
    assert.same(
      { "cuMemAlloc_v2: parameter 1 has the wrong size", "cuMemAlloc_v2: parameter 2 has the wrong size" },
      problems_with("cuda", "cuMemAlloc_v2, (uint64_t *, size_t)", "cuMemAlloc_v2, (uint32_t *, unsigned)")
    )
    assert.same(
      { "clFinish: the result has the wrong size" },
      problems_with("opencl", "int32_t, clFinish", "int64_t, clFinish")
    )
  end)

  it("finds a wrong kind and a missing parameter", function()
    assert.same(
      { "nvrtcGetErrorString: parameter 1 is of the wrong kind" },
      problems_with("nvrtc", "nvrtcGetErrorString, (int)", "nvrtcGetErrorString, (float)")
    )
    assert.same(
      { "nvrtcVersion has the wrong number of parameters" },
      problems_with("nvrtc", "nvrtcVersion, (int *, int *)", "nvrtcVersion, (int *)")
    )
  end)

  it("finds a wrong width in a codec's function", function()
    assert.same(
      { "png_get_rowbytes: the result has the wrong size" },
      problems_with("png", "size_t, png_get_rowbytes", "int, png_get_rowbytes")
    )
    assert.same(
      { "tjCompress2: parameter 8 has the wrong size" },
      problems_with("jpeg", "unsigned long *", "unsigned *")
    )
  end)

  it("finds a wrong value", function()
    assert.same(
      { "CUDA_ERROR_NO_DEVICE has the wrong value" },
      problems_with("cuda", "NO_DEVICE, 100", "NO_DEVICE, 101")
    )
    assert.same({ "CL_DEVICE_TYPE_ALL has the wrong value" }, problems_with("opencl", "0xFFFFFFFFU", "0xFFFFU"))
  end)

  it("finds a missing _v2, even where the parameters are the same", function()
    assert.same(
      { "cuMemFree should be version 2", "cuMemFree: parameter 1 has the wrong size" },
      problems_with("cuda", "cuMemFree_v2,", "cuMemFree,")
    )
    assert.same(
      { "cuStreamDestroy should be version 2" },
      problems_with("cuda", "cuStreamDestroy_v2,", "cuStreamDestroy,")
    )
  end)

  it("finds a _v2 that older drivers lack, and a name that does not exist", function()
    assert.same(
      { "cuCtxSynchronize_v2 should be version 1" },
      problems_with("cuda", "cuStreamSynchronize,", "cuCtxSynchronize_v2,")
    )
    assert.same({ "clFlushed is not declared" }, problems_with("opencl", "clFlush,", "clFlushed,"))
  end)
end)
