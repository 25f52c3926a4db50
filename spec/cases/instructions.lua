-- PTX instructions at their edges, with the results that the PTX ISA gives them.
--
-- A case is { lines, result, a, b, c }, all in hexadecimal. The result is as wide as the type that it has. A single
-- name stands for that instruction with the result and as many operands as the case has.
local ONE, TWO, HALF = "3FF0000000000000", "4000000000000000", "3FE0000000000000"
local NAN, MINUS_ZERO, MINUS_ONE = "7FF8000000000123", "8000000000000000", "BFF0000000000000"
local TINY = "3C30000000000000" -- 2^-60
local OVER_ONE = "3FF0000000400000" -- 1 + 2^-30
local ALL = "FFFFFFFFFFFFFFFF"

local function predicate(lines)
  return lines .. "; selp.u32 %d, 1, 0, %p"
end

-- stylua: ignore
return {
  { "add.s32", "80000000", "7FFFFFFF", "1" },
  { "mul.hi.s32", "FFFFFFFF", "FFFFFFFE", "3" },
  { "mul.hi.u32", "00000002", "FFFFFFFE", "3" },
  { "mul.hi.u64", "FFFFFFFFFFFFFFFE", ALL, ALL },
  { "mul.hi.s64", "0000000000000000", ALL, ALL },
  { "mul.wide.s32", "FFFFFFFFFFFFFFFA", "FFFFFFFE", "3" },
  { "mad.wide.u32", "00000003FFFFFFFA", "AAFFFFFFFE", "3", "100000000" },
  { "div.s32", "FFFFFFFD", "FFFFFFF9", "2" },
  { "rem.s32", "FFFFFFFF", "FFFFFFF9", "2" },
  { "div.u32", "7FFFFFFC", "FFFFFFF9", "2" },
  { "div.s64", "8000000000000000", "8000000000000000", ALL },
  { "abs.s16", "0002", "FFFE" },
  { "min.s32", "FFFFFFFF", "FFFFFFFF", "1" },
  { "min.u32", "00000001", "FFFFFFFF", "1" },
  { "shl.b32", "00000000", "1", "20" },
  { "shr.s32", "FFFFFFFF", "80000000", "63" },
  { "shr.u32", "00000001", "FF80000000", "1F" },
  { "shr.u64", "0000000000000000", ALL, "40" },
  { "shf.l.wrap.b32", "BCDEF012", "12345678", "9ABCDEF0", "28" },
  { "shf.r.clamp.b32", "9ABCDEF0", "12345678", "9ABCDEF0", "28" },
  { "popc.b32", "00000005", "FF00000F01" },
  { "clz.b32", "00000020", "100000000" },
  { "clz.b64", "0000001F", "100000000" },
  { "brev.b32", "C0000001", "80000003" },
  { "bfind.s32", "00000003", "FFFFFFF0" },
  { "bfind.shiftamt.u32", "0000001B", "10" },
  { "bfind.u32", "FFFFFFFF", "0" },
  { "bfe.s32", "FFFFFFFA", "00000A00", "8", "4" },
  { "bfe.u32", "00000008", "80000000", "1C", "8" },
  { "bfe.s32", "FFFFFFF8", "80000000", "1C", "8" },
  { "bfi.b32 %d, %a, %b, 8, 4", "12345F78", "FF", "12345678" },
  { "prmt.b32", "FF9A1278", "12345678", "9ABCDEF0", "F730" },
  { "lop3.b32 %d, %a, %b, %c, 0xE8", "000000E8", "F0", "CC", "AA" },
  { "mov.b64 {%t, %u}, %a; mov.b64 %d, {%u, %t}", "9ABCDEF012345678", "123456789ABCDEF0" },
  { "add.cc.u32 %t, %a, %b; addc.u32 %d, %c, 0", "00000006", "FFFFFFFF", "1", "5" },
  { "sub.cc.u32 %t, %a, %b; subc.u32 %d, %c, 0", "00000004", "0", "1", "5" },
  { "mad.lo.cc.u32 %t, %a, %b, %c; madc.hi.u32 %d, %a, %b, 0", "FFFFFFFF", "FFFFFFFF", "FFFFFFFF", "FFFFFFFF" },
  { predicate("setp.lt.s32 %p, %a, %b"), "00000001", "FFFFFFFF", "0" },
  { predicate("setp.lo.u32 %p, %a, %b"), "00000000", "FFFFFFFF", "0" },
  { predicate("setp.eq.s32 %q, %a, %a; setp.ne.and.s32 %q|%p, %a, %a, %q"), "00000001" },
  { "mov.b32 %d, 1; setp.eq.s32 %p, %a, 0; @!%p mov.b32 %d, 2; @%p add.s32 %d, %d, 4", "00000005" },
  { "t: .branchtargets x, y; brx.idx %a, t; x: exit; y: mov.b32 %d, 7", "00000007", "1" },
  { "st.u8 [%out], %a; ld.s8 %d, [%out]", "FFFFFF80", "80" },

  { "cvt.s32.s8", "FFFFFF80", "180" },
  { "cvt.u64.u32", "00000000FFFFFFFF", ALL },
  { "cvt.sat.u8.s32", "00", "FFFFFFFF" },
  { "cvt.sat.s8.u32", "7F", "FFFFFFFF" },
  { "cvt.rn.f32.s32", "4B800000", "1000001" },
  { "cvt.rp.f32.s32", "4B800001", "1000001" },
  { "cvt.rn.f32.u64", "5F000001", "8000008000000001" }, -- Through a double, this would round down.
  { "cvt.rz.f64.u64", "43EFFFFFFFFFFFFF", ALL },
  { "cvt.rni.s32.f64", "00000002", "4004000000000000" },
  { "cvt.rmi.s32.f32", "FFFFFFFF", "80000001" },
  { "cvt.rmi.ftz.s32.f32", "00000000", "80000001" },
  { "cvt.rzi.s32.f64", "7FFFFFFF", "7FF0000000000000" },
  { "cvt.rzi.s64.f64", "8000000000000000", "C3F0000000000000" },
  { "cvt.rzi.u32.f64", "00000000", MINUS_ONE },
  { "cvt.rzi.s32.f32", "00000000", "7FC00000" },
  { "cvt.rzi.s32.f64", "80000000", NAN },
  { "cvt.rpi.f64.f64", MINUS_ZERO, "BFE0000000000000" },
  { "cvt.rz.f32.f64", "7F7FFFFF", "7FE0000000000000" },
  { "cvt.sat.f32.f32", "00000000", "7FC00000" },
  { "cvt.f64.f32", "36A0000000000000", "00000001" },

  { "add.rn.f64", ONE, ONE, TINY },
  { "add.rp.f64", "3FF0000000000001", ONE, TINY },
  { "sub.rz.f64", "3FEFFFFFFFFFFFFF", ONE, TINY },
  { "sub.rm.f64", MINUS_ZERO, ONE, ONE },
  { "add.rp.f64 %t, %a, %b; add.rn.f64 %d, %a, %b", ONE, ONE, TINY },
  { "add.rn.f64", NAN, ONE, NAN },
  { "add.rn.f32", "7FFFFFFF", "7F800000", "FF800000" },
  { "add.sat.f32", "3F800000", "3F800000", "3F800000" },
  { "mul.rn.f32", "00400000", "00800000", "3F000000" },
  { "mul.rn.ftz.f32", "80000000", "80800000", "3F000000" },
  { "div.rn.f32", "3EAAAAAB", "3F800000", "40400000" },
  { "div.rz.f32", "3EAAAAAA", "3F800000", "40400000" },
  { "div.approx.f32", "00000000", "7F000000", "7F000000" },
  { "sqrt.rn.f64", "3FF6A09E667F3BCD", TWO },
  { "sqrt.rm.f64", "3FF6A09E667F3BCC", TWO },
  { "rcp.approx.ftz.f64", "3FD5555500000000", "4008000000000001" },
  { "fma.rn.f64", "3E20000000200000", OVER_ONE, OVER_ONE, MINUS_ONE },
  { "fma.rn.f32", "4B801001", "45800800", "45800800", "21800000" }, -- Through a double, this would be a tie.
  { "min.f64", HALF, NAN, HALF },
  { "max.f64", HALF, HALF, NAN },
  { "min.f64", MINUS_ZERO, "0", MINUS_ZERO },
  { "max.f32", "00000000", "00000000", "80000000" },
  { "copysign.f64", "C000000000000000", MINUS_ZERO, TWO },
  { predicate("setp.ne.f64 %p, %a, %b"), "00000000", NAN, ONE },
  { predicate("setp.neu.f64 %p, %a, %b"), "00000001", NAN, ONE },
  { predicate("setp.eq.ftz.f32 %p, %a, %b"), "00000001", "1", "80000000" },
  { predicate("testp.subnormal.f32 %p, %a"), "00000001", "1" },
  { "st.u32 [%out], %a; atom.global.add.f32 %t, [%out], %a; ld.u32 %d, [%out]", "00000000", "1" },

  -- The square is 1 + 2^-29 + 2^-60, and the last term survives only where the two are fused.
  { "mul.rn.f64 %t, %a, %a; add.f64 %d, %t, %b", "3E20000000000000", OVER_ONE, MINUS_ONE },
  { "mul.f64 %t, %a, %a; add.rn.f64 %d, %t, %b", "3E20000000000000", OVER_ONE, MINUS_ONE },
  { "mul.f64 %t, %a, %a; mov.b64 %a, 0; add.f64 %d, %b, %t", "3E20000000200000", OVER_ONE, MINUS_ONE },
  { "mul.f64 %t, %a, %a; sub.f64 %d, %t, %b", "3E20000000200000", OVER_ONE, ONE },
  { "mul.f64 %t, %a, %a; bra x; x: sub.f64 %d, %b, %t", "BE20000000200000", OVER_ONE, ONE },
  { "mul.f64 %t, %a, %a; mov.b64 %t, %b; add.f64 %d, %t, %b", TWO, OVER_ONE, ONE },
}
