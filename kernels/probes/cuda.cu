/* Follows a hand-written source, and makes the compiler write the types of its kernels' parameters into PTX as
 * comments, under OpenCL C's names. The source's macros are still defined, so every name has a prefix. */
#define LUA_GPU_SAY(text) asm volatile("// lua_gpu " text)
#define LUA_GPU_FUNCTION static __device__ __forceinline__ void

#define LUA_GPU_TYPE(type, name) \
    LUA_GPU_FUNCTION lua_gpu_type(const volatile type *) { LUA_GPU_SAY("type " name); }
#define LUA_GPU_VECTORS(type, name) \
    LUA_GPU_TYPE(type##1, name) LUA_GPU_TYPE(type##2, name "2") \
    LUA_GPU_TYPE(type##3, name "3") LUA_GPU_TYPE(type##4, name "4")

LUA_GPU_TYPE(float, "float") LUA_GPU_VECTORS(float, "float")
LUA_GPU_TYPE(double, "double") LUA_GPU_VECTORS(double, "double")
LUA_GPU_TYPE(char, "char") LUA_GPU_TYPE(signed char, "char") LUA_GPU_VECTORS(char, "char")
LUA_GPU_TYPE(unsigned char, "uchar") LUA_GPU_VECTORS(uchar, "uchar")
LUA_GPU_TYPE(short, "short") LUA_GPU_VECTORS(short, "short")
LUA_GPU_TYPE(unsigned short, "ushort") LUA_GPU_VECTORS(ushort, "ushort")
LUA_GPU_TYPE(int, "int") LUA_GPU_VECTORS(int, "int")
LUA_GPU_TYPE(unsigned, "uint") LUA_GPU_VECTORS(uint, "uint")
LUA_GPU_TYPE(long, "long") LUA_GPU_VECTORS(long, "long")
LUA_GPU_TYPE(unsigned long, "ulong") LUA_GPU_VECTORS(ulong, "ulong")
LUA_GPU_TYPE(long long, "long") LUA_GPU_VECTORS(longlong, "long")
LUA_GPU_TYPE(unsigned long long, "ulong") LUA_GPU_VECTORS(ulonglong, "ulong")
LUA_GPU_TYPE(bool, "bool")

template <class LuaGpuType> LUA_GPU_FUNCTION lua_gpu_type(const volatile LuaGpuType *) {
    if constexpr (__is_enum(LuaGpuType))
        lua_gpu_type((__underlying_type(LuaGpuType) *)0);
    else
        LUA_GPU_SAY("type struct");
}

template <class LuaGpuType, decltype(sizeof 0) lua_gpu_size>
LUA_GPU_FUNCTION lua_gpu_type(LuaGpuType (*)[lua_gpu_size]) {
    lua_gpu_type((LuaGpuType *)0);
}

template <class LuaGpuType> LUA_GPU_FUNCTION lua_gpu_parameter(LuaGpuType *) {
    LUA_GPU_SAY("value");
    lua_gpu_type((LuaGpuType *)0);
}

#define LUA_GPU_POINTER(qualifier) \
    template <class LuaGpuType> LUA_GPU_FUNCTION lua_gpu_parameter(LuaGpuType *qualifier *) { \
        LUA_GPU_SAY("pointer"); \
        lua_gpu_type((LuaGpuType *)0); \
    }
LUA_GPU_POINTER() LUA_GPU_POINTER(__restrict__)

template <class... LuaGpuTypes> struct LuaGpuParameters {
    LUA_GPU_FUNCTION lua_gpu_say() { (lua_gpu_parameter((LuaGpuTypes *)0), ...); }
};

template <class... LuaGpuTypes> __device__ LuaGpuParameters<LuaGpuTypes...> lua_gpu_deduce(void (*)(LuaGpuTypes...));

/* `::name` finds this stand-in only if the file's own scope has no such name, as for a kernel in a namespace. */
#define LUA_GPU_STAND_IN(name) namespace lua_gpu_stand_ins { __device__ void name(); }
namespace lua_gpu_stand_ins {}
using namespace lua_gpu_stand_ins;

#define LUA_GPU_KERNEL(name) LUA_GPU_SAY("kernel " #name); decltype(lua_gpu_deduce(::name))::lua_gpu_say();
