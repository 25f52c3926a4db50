/* Converts a vector's elements to another size on ARM, which gcc would do lane by lane. The lanes lie at the low end of a
 * register, where each instruction doubles or halves their size. */
#define LUA_NEON_STEP(holds, instruction, to, from) if (holds) __asm__(instruction " %0." to ", %1." from : "=w"(lua_register) : "w"(lua_register))
#define LUA_NEON_WIDEN(bytes, to, from) \
    LUA_NEON_STEP(!lua_from_float && lua_is_signed && lua_from_size <= bytes && lua_to_size > bytes, "sxtl", to, from); \
    LUA_NEON_STEP(!lua_from_float && !lua_is_signed && lua_from_size <= bytes && lua_to_size > bytes, "uxtl", to, from)
#define LUA_NEON_NARROW(bytes, to, from) LUA_NEON_STEP(!lua_to_float && lua_to_size <= bytes && lua_from_size > bytes, "xtn", to, from)
#define LUA_IS_FLOAT(element) ((__typeof__(element))0.5 != 0)

/* No instruction rounds a 64-bit integer to a float32, and going by a double would round twice. */
#define LUA_NEON_CAN_RESIZE(type, x) \
    (sizeof(type) <= 16 && sizeof x <= 16 && (sizeof x[0] < 8 || LUA_IS_FLOAT(x[0]) || !LUA_IS_FLOAT((type){0}[0])))

#define LUA_NEON_RESIZE(type, x) ({ \
    type lua_resized; \
    uchar16 lua_register; \
    const int lua_from_size = sizeof x[0], lua_to_size = sizeof lua_resized[0]; \
    const bool lua_from_float = LUA_IS_FLOAT(x[0]), lua_to_float = LUA_IS_FLOAT(lua_resized[0]), lua_is_signed = (__typeof__(x[0]))-1 < 0; \
    __asm__("" : "=w"(lua_register) : "0"(x)); \
    LUA_NEON_WIDEN(1, "8h", "8b"); \
    LUA_NEON_WIDEN(2, "4s", "4h"); \
    LUA_NEON_WIDEN(4, "2d", "2s"); \
    LUA_NEON_STEP(lua_from_float && lua_to_size == 8, "fcvtl", "2d", "2s"); \
    LUA_NEON_STEP(lua_from_float && lua_to_float && lua_to_size == 4, "fcvtn", "2s", "2d"); \
    LUA_NEON_STEP(!lua_from_float && lua_to_float && lua_to_size == 4, "scvtf", "4s", "4s"); \
    LUA_NEON_STEP(!lua_from_float && lua_to_float && lua_to_size == 8, "scvtf", "2d", "2d"); \
    LUA_NEON_STEP(lua_from_float && !lua_to_float && lua_from_size < 8 && lua_to_size < 8, "fcvtzs", "4s", "4s"); \
    LUA_NEON_STEP(lua_from_float && !lua_to_float && (lua_from_size == 8 || lua_to_size == 8), "fcvtzs", "2d", "2d"); \
    LUA_NEON_NARROW(4, "2s", "2d"); \
    LUA_NEON_NARROW(2, "4h", "4s"); \
    LUA_NEON_NARROW(1, "8b", "8h"); \
    __asm__("" : "=w"(lua_resized) : "0"(lua_register)); \
    lua_resized; })
