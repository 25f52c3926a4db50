// Helpers that load and store vectors, in OpenCL C, and in C unless gnu_lanes.cl has its own. `active` has a bit for each
// lane. See common.cl for the form of these templates.

// PoCL's vload and vstore go in pieces of 16 bytes, which its compiler does not always put together again.
//@ unaligned
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define LUA_HAS_UNALIGNED
typedef $type $self __attribute__((aligned(1)));
#endif

//@ load_run
$function $type $self($space const $scalar *array, $argument_scalar first) {
#ifdef LUA_HAS_UNALIGNED
    return *($space const ${unaligned} *)(array + first);
#else
    return vload$lanes(0, array + first);
#endif
}

//@ store_run
$function void $self($space $scalar *array, $argument_scalar first, $type value) {
#ifdef LUA_HAS_UNALIGNED
    *($space ${unaligned} *)(array + first) = value;
#else
    vstore$lanes(value, 0, array + first);
#endif
}

// The volatile access keeps the compiler from merging the two stores into a plain one.
//@ stream_run
$function void $self($space $scalar *array, $argument_scalar first, $type value) {
#ifdef LUA_HAS_UNALIGNED
    if ((size_t)(array + first) % sizeof value == 0) __builtin_nontemporal_store(value, ($space $type *)(array + first));
    else *(volatile $space ${unaligned} *)(array + first) = value;
#else
    vstore$lanes(value, 0, array + first);
#endif
}

// OpenCL's own prefetch does nothing on PoCL. This one fills the second level of the cache, a page ahead. No address
// can make it fault.
//@ prefetch
$function void $self($space const void *array, long first, size_t size) {
#if (defined(__clang__) || defined(LUA_NATIVE)) && (defined(__x86_64__) || defined(__aarch64__))
    for (size_t at = 0; at < $lanes * size; at += 64)
        __builtin_prefetch((const void *)((size_t)array + first * size + 4096 + at), 0, 2);
#endif
}

// Neighbours often look up the same one or two entries of a table: a tile, a cell, or the object that their rays hit.
//@ load float
$function $type $self($space const $scalar *array, $argument_type at) {
    if ($all((at == at$first) | (at == at$last)))
        return $select($by_width{convert_int|convert_long}$lanes(at == at$first), $splat(array[at$first]), $splat(array[at$last]));
    return ${gather}(array, at);
}

//@ load int32
$function $type $self($space const $scalar *array, $argument_type at) {
    if ($all((at == at$first) | (at == at$last))) return $select(convert_int$lanes(at == at$first), $splat(array[at$first]), $splat(array[at$last]));
    return ${gather}(array, at);
}

//@ load
$function $type $self($space const $scalar *array, $argument_type at) { return ${gather}(array, at); }

// AVX-512's own gather was no faster than this on Zen 5, and some processors' microcode makes it far slower. With narrow
// elements, gcc runs out of registers unless the offsets go through memory.
//@ gather
$function $type $self($space const $scalar *array, $argument_type at) {
#if defined(LUA_NATIVE) && $by_size{1|1|0|0}
    $argument_scalar offsets[$lanes];
    vstore$lanes(at, 0, offsets);
    __asm__("" : "+m"(offsets));
    return $vector{array[offsets[0x$lane]]};
#else
    return $vector{array[at$this]};
#endif
}

//@ store
$function void $self($space $scalar *array, $argument_type at, $type value) { $each_lane{array[at$this] = value$this}; }

// An inactive lane's cell may lie outside the array, so it is not even read.
//@ load_run_masked
$function $type $self($space const $scalar *array, $argument_scalar first, ulong active) {
#if defined(LUA_NATIVE) && defined(__AVX512BW__) && $bytes >= 16
    typedef $by_size{char|short|int|lua_long_long} raw __attribute__((vector_size($bytes)));
    return ($type)__builtin_ia32_loaddqu$by_size{qi|hi|si|di}$by_bytes{128|256|512}_mask((const void *)(array + first), (raw){0}, active);
#else
    if (active == $all_bits) return ${load_run}(array, first);
#if defined(LUA_NATIVE) && defined(__AVX2__) && $bytes == 32 && $lanes <= 8
    typedef $by_width{int|lua_long_long} raw __attribute__((vector_size(32)));
    return ($type)__builtin_ia32_maskload$by_width{d|q}256((const void *)(array + first), (raw)(((raw){$each_lane{1 << 0x$lane}} & (int)active) != 0));
#else
    $scalar lanes[$lanes] = {0};
    for (; active; active &= active - 1) lanes[$lowest_bit(active)] = array[first + $lowest_bit(active)];
    return vload$lanes(0, lanes);
#endif
#endif
}

//@ store_run_masked
$function void $self($space $scalar *array, $argument_scalar first, $type value, ulong active) {
#if defined(LUA_NATIVE) && defined(__AVX512BW__) && $bytes >= 16
    typedef $by_size{char|short|int|lua_long_long} raw __attribute__((vector_size($bytes)));
    __builtin_ia32_storedqu$by_size{qi|hi|si|di}$by_bytes{128|256|512}_mask((void *)(array + first), (raw)value, active);
#else
    if (active == $all_bits) {
        ${store_run}(array, first, value);
        return;
    }
    $scalar lanes[$lanes];
    vstore$lanes(value, 0, lanes);
    for (; active; active &= active - 1) array[first + $lowest_bit(active)] = lanes[$lowest_bit(active)];
#endif
}

//@ store_masked
$function void $self($space $scalar *array, $argument_type at, $type value, ulong active) {
    $argument_scalar offsets[$lanes];
    $scalar lanes[$lanes];
    vstore$lanes(at, 0, offsets);
    vstore$lanes(value, 0, lanes);
    for (; active; active &= active - 1) array[offsets[$lowest_bit(active)]] = lanes[$lowest_bit(active)];
}

// These accumulate into an array that no other thread has. Lanes may share a cell, so they take turns.
//@ scatter_*
$function __attribute__((always_inline)) void $self($space $scalar *array, $argument_type at, $type value, ulong active) {
    $argument_scalar offsets[$lanes];
    $scalar lanes[$lanes];
    vstore$lanes(at, 0, offsets);
    vstore$lanes(value, 0, lanes);
#ifdef LUA_NATIVE
    __asm__("" : "+m"(offsets), "+m"(lanes));
#endif
    if (active == $all_bits) {
        $unroll for (int i = 0; i < $lanes; i++) array[offsets[i]] = $combine_scalars(array[offsets[i]], lanes[i]);
        return;
    }
    for (; active; active &= active - 1) {
        $space $scalar *const cell = array + offsets[$lowest_bit(active)];
        *cell = $combine_scalars(*cell, lanes[$lowest_bit(active)]);
    }
}

//@ load_strided
$function $type $self($space const $scalar *array, long first, long stride) { return $vector{array[first + 0x$lane * stride]}; }

//@ store_strided
$function void $self($space $scalar *array, long first, long stride, $type value) { $each_lane{array[first + 0x$lane * stride] = value$this}; }

//@ load_reversed
$function $type $self($space const $scalar *array, long first) {
    const $type run = ${load_run}(array, first - ($lanes - 1));
    return $shuffle{run|run|$lanes - 1 - 0x$lane};
}

// Each run gives the lanes that lie in it. The last is moved back, so that it ends at the last lane's cell.
//@ load_every*
#define START_$self(k) ((k) * $lanes < ($number - 1) * ($lanes - 1) ? (k) * $lanes : ($number - 1) * ($lanes - 1))
#define TAKE_$self(k) { \
    const $type run = ${load_run}(array, first + START_$self(k)); \
    if ((k) == 0) result = run; \
    else result = $shuffle{result|run|0x$lane * $number / $lanes == (k) ? $lanes + 0x$lane * $number - START_$self(k) : (k) == 1 && 0x$lane * $number < $lanes ? 0x$lane * $number : 0x$lane}; }
$function __attribute__((always_inline)) $type $self($space const $scalar *array, long first) {
    $type result;
    $each_part{TAKE_$self($part) }
    return result;
}

// Each run takes its cells from one value after another.
//@ store_interleaved*
#define CELL_$self(k, lane) ((k) * $lanes + (lane))
#define TAKE_$self(k, m, value) if ((m) > 0) run = $shuffle{run|value|CELL_$self(k, 0x$lane) % $number == (m) ? $lanes + CELL_$self(k, 0x$lane) / $number : (m) == 1 ? CELL_$self(k, 0x$lane) / $number : 0x$lane};
#define PUT_$self(k) { $type run = value0; $each_part{TAKE_$self(k, $part, value$part) }${store_run}(array, first + (k) * $lanes, run); }
$function __attribute__((always_inline)) void $self($space $scalar *array, long first$each_part{, $type value$part}) {
    $each_part{PUT_$self($part) }
}

// Row i of the block gets the cell i places after each lane's. Interleaving the two halves of a square of runs, once for
// each bit of their length, transposes it.
//@ transpose
static __attribute__((noinline)) void $self($space const $scalar *array, long first, long stride, long lowest, long span, $scalar *block, int width) {
    const long last = first + ($lanes - 1) * stride;
    if ((first < last ? first : last) < lowest || (first < last ? last : first) + 16 > lowest + span) {
        for (int i = 0; i < 16 * $lanes; i++) {
            const long at = first + i % $lanes * stride + i / $lanes;
            block[i / $lanes * width + i % $lanes] = at >= lowest && at < lowest + span ? array[at] : 0;
        }
        return;
    }
#ifdef LUA_NATIVE
    $unroll for (int i = 0; i < $lanes; i++)
        for (size_t at = 0; at < 16 * sizeof *array; at += 64)
            __builtin_prefetch((const void *)((size_t)(array + first + i * stride) + 384 + at));
#endif
    for (int column = 0; column < 16; column += $lanes) {
        $type rows[$lanes], mixed[$lanes];
        $unroll for (int i = 0; i < $lanes; i++) rows[i] = ${load_run}(array, first + i * stride + column);
        $unroll for (int step = 1; step < $lanes; step *= 2) {
            $unroll for (int i = 0; i < $lanes / 2; i++) {
                mixed[2 * i] = $shuffle{rows[i]|rows[i + $lanes / 2]|0x$lane % 2 * $lanes + 0x$lane / 2};
                mixed[2 * i + 1] = $shuffle{rows[i]|rows[i + $lanes / 2]|0x$lane % 2 * $lanes + (0x$lane + $lanes) / 2};
            }
            $unroll for (int i = 0; i < $lanes; i++) rows[i] = mixed[i];
        }
        $unroll for (int i = 0; i < $lanes; i++) vstore$lanes(rows[i], 0, block + (column + i) * width);
    }
}
