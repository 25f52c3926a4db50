# Sourced from the project's root by the tools that build many kernels and run each on little data.

mkdir -p "${BUILD:=build}"
BUILD=$(cd "$BUILD" && pwd)
export BUILD
PATH=$PATH:$PWD/build/lua5.5-host/bin
export POCL_CACHE_DIR="${POCL_CACHE_DIR:-$BUILD/cache/pocl}"

# PoCL would otherwise compile each kernel again for every size of work group.
export POCL_WORK_GROUP_SPECIALIZATION="${POCL_WORK_GROUP_SPECIALIZATION:-0}"

# Empty if there is none. Specs find the headers and NVRTC through CUDA_HOME.
TOOLKIT=$(tools/find-toolkit) || true
[ -z "$TOOLKIT" ] || export CUDA_HOME="$TOOLKIT"
