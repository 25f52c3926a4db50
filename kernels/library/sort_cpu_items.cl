/* A stable sort by one work item, for as many elements as the cache holds. More are only slower.
 *
 * Two radix passes order the elements by the leading bits in which their keys differ. That leaves few out of
 * order, and the runs around those are sorted in the same way. */
#include "sort_key.cl"

#if KEY_BITS == 64
#define SIGNED_KEY PASTED_LONG
#else
#define SIGNED_KEY int
#endif

/* gcc compares lane by lane in a vector that is wider than a register. */
#if !defined(LUA_NATIVE) || defined(__clang__) || LUA_REGISTER_BYTES * 8 / KEY_BITS == 16
#define KEYS 16
#elif LUA_REGISTER_BYTES * 8 / KEY_BITS == 8
#define KEYS 8
#elif LUA_REGISTER_BYTES * 8 / KEY_BITS == 4
#define KEYS 4
#else
#define KEYS 2
#endif
typedef JOIN(SIGNED_KEY, KEYS) Lanes;

enum {
    LANES = 16,
    FEW = 8192 / KEY_BITS, /* up to here, comparing all pairs in vectors beats counting digits */
    BATCH = 256,           /* digits are worked out ahead, in a loop that can be vector code */
    MIN_DIGIT_BITS = 8,
    MAX_DIGIT_BITS = 12,
    MAX_LEVELS = KEY_BITS / (2 * MIN_DIGIT_BITS)
};

/* Keeps the build short, and gives each loop all the registers. */
#define APART static __attribute__((noinline))

/* Elements, and for argsort where each came from. Otherwise `positions` is null. */
typedef struct Items {
    GLOBAL Bits *values;
    GLOBAL int64 *positions;
} Items;

FUNCTION Items items_from(Items items, int64 first) {
    return (Items){items.values + first, items.positions ? items.positions + first : items.positions};
}

FUNCTION void copy_items(Items from, Items to, int64 count) {
    for (int64 i = 0; i < count; i++)
        to.values[i] = from.values[i];
    for (int64 i = 0; from.positions && i < count; i++)
        to.positions[i] = from.positions[i];
}

FUNCTION int bit_length(Key value) {
    return KEY_BITS - (int)clz(value);
}

FUNCTION bool falls_at(Order order, GLOBAL const Bits *values, int64 at) {
    return key_of(order, values[at]) < key_of(order, values[at - 1]);
}

/* The end of the longest stretch from `first` in which every key is below the one before, or none is. */
APART int64 end_of_slope(Order order, GLOBAL const Bits *values, int64 first, int64 end, bool falls) {
    int64 at = first + 1;
    for (; at + LANES <= end; at += LANES) {
        Key fallen = 0;
        UNROLL_BY(1) for (int lane = 0; lane < LANES; lane++)
            fallen += falls_at(order, values, at + lane);
        if (fallen != (falls ? LANES : 0))
            break;
    }
    while (at < end && falls_at(order, values, at) == falls)
        at++;
    return min(at, end);
}

/* An element's place is the number of lower keys, plus that of the equal ones before it. */
APART void sort_few(Order order, Items items, int count) {
    Bits values[FEW];
    SignedKey keys[FEW + KEYS], places[FEW];
    uchar ties[FEW];
    for (int i = 0; i < count; i++) {
        values[i] = items.values[i];
        keys[i] = (SignedKey)(key_of(order, values[i]) ^ (Key)1 << (KEY_BITS - 1));
    }
    STORE_LANES(KEYS, SPLAT(SIGNED_KEY, KEYS, 0), keys + count);
    for (int first = 0; first < count; first += KEYS) {
        const Lanes own = LOAD_LANES(KEYS, keys + first);
        Lanes lower = SPLAT(SIGNED_KEY, KEYS, 0);
        UNROLL_BY(4) for (int other = 0; other < count; other++)
            lower -= keys[other] < own; /* -1 where it holds */
        STORE_LANES(KEYS, lower, places + first);
        STORE_LANES(KEYS, SPLAT(uchar, KEYS, 0), ties + first);
    }
    for (int i = 0; i < count; i++) {
        places[i] += ties[places[i]]++;
        items.values[places[i]] = values[i];
    }
    if (!items.positions)
        return;
    int64 positions[FEW];
    for (int i = 0; i < count; i++)
        positions[i] = items.positions[i];
    for (int i = 0; i < count; i++)
        items.positions[places[i]] = positions[i];
}

/* Some of a key's bits, counted from the lowest key so that a narrow range has few wherever it lies. */
typedef struct Field {
    Key lowest;
    int shift, bits;
} Field;

FUNCTION unsigned field_of(Order order, Field field, Bits bits) {
    return (unsigned)((key_of(order, bits) - field.lowest) >> field.shift) & ((1u << field.bits) - 1);
}

FUNCTION void read_fields(Order order, Field field, GLOBAL const Bits *values, int count, unsigned *fields) {
    for (int i = 0; i < count; i++)
        fields[i] = field_of(order, field, values[i]);
}

/* All the bits in which keys differ, of which there are some. */
APART Field varying_field(Order order, GLOBAL const Bits *values, int64 count) {
    const Key first = key_of(order, values[0]);
    Key lowest = first, highest = first, differing = 0;
    for (int64 i = 1; i < count; i++) {
        const Key key = key_of(order, values[i]);
        lowest = key < lowest ? key : lowest;
        highest = key > highest ? key : highest;
        differing |= key ^ first;
    }
    const int shift = bit_length(differing & -differing) - 1;
    return (Field){lowest, shift, bit_length(highest - lowest) - shift};
}

FUNCTION void counts_to_starts(unsigned *counts, int size) {
    unsigned start = 0;
    for (int digit = 0; digit < size; digit++) {
        const unsigned count = counts[digit];
        counts[digit] = start;
        start += count;
    }
}

/* Where each value of a field's low and high digit starts. */
APART void find_starts(Order order, Field field, int low_bits, GLOBAL const Bits *values, int64 count,
                       unsigned *low_starts, unsigned *high_starts) {
    const int low_size = 1 << low_bits, high_size = 1 << (field.bits - low_bits);
    for (int digit = 0; digit < low_size; digit++)
        low_starts[digit] = high_starts[digit] = 0;
    for (int64 first = 0; first < count; first += BATCH) {
        unsigned fields[BATCH];
        const int size = (int)min((int64)BATCH, count - first);
        read_fields(order, field, values + first, size, fields);
        UNROLL_BY(4) for (int i = 0; i < size; i++) {
            const unsigned both = fields[i];
            low_starts[both & (low_size - 1)]++;
            high_starts[both >> low_bits]++;
        }
    }
    counts_to_starts(low_starts, low_size);
    counts_to_starts(high_starts, high_size);
}

APART void move_by_digit(Order order, Field digit, Items from, Items to, int64 count, unsigned *next) {
    for (int64 first = 0; first < count; first += BATCH) {
        unsigned digits[BATCH];
        const int size = (int)min((int64)BATCH, count - first);
        const Items batch = items_from(from, first);
        read_fields(order, digit, batch.values, size, digits);
        if (from.positions) {
            for (int i = 0; i < size; i++) {
                const unsigned place = next[digits[i]]++;
                to.values[place] = batch.values[i];
                to.positions[place] = batch.positions[i];
            }
        } else {
            UNROLL_BY(4) for (int i = 0; i < size; i++)
                to.values[next[digits[i]]++] = batch.values[i];
        }
    }
}

/* Gives the field that the items are then ordered by, and whether that settles their order. */
FUNCTION bool sort_by_leading_bits(Order order, Items items, Items spare, int64 count, Field *leading) {
    const Field varying = varying_field(order, items.values, count);
    const int digit_bits = clamp(bit_length((Key)count), (int)MIN_DIGIT_BITS, (int)MAX_DIGIT_BITS);
    const int bits = min(varying.bits, 2 * digit_bits);
    const int low_bits = bits <= MIN_DIGIT_BITS ? bits : (bits + 1) / 2;
    *leading = (Field){varying.lowest, varying.shift + varying.bits - bits, bits};
    const Field low = {leading->lowest, leading->shift, low_bits};
    const Field high = {leading->lowest, leading->shift + low_bits, bits - low_bits};

    unsigned low_starts[1 << MAX_DIGIT_BITS], high_starts[1 << MAX_DIGIT_BITS];
    find_starts(order, *leading, low_bits, items.values, count, low_starts, high_starts);
    move_by_digit(order, low, items, spare, count, low_starts);
    if (high.bits > 0)
        move_by_digit(order, high, spare, items, count, high_starts);
    else
        copy_items(spare, items, count);
    return bits == varying.bits;
}

/* A stretch that is ordered by a field, and still has runs to sort in which that field is the same. */
typedef struct Level {
    Field field;
    int64 end;
} Level;

/* Finds the next such run that is out of order, from `*first` on. */
FUNCTION bool find_run(Order order, GLOBAL const Bits *values, Level level, int64 *first, int64 *end) {
    const int64 start = *first, fall = end_of_slope(order, values, start, level.end, false);
    *first = *end = fall;
    if (fall == level.end)
        return false;
    const unsigned shared = field_of(order, level.field, values[fall]);
    while (*first > start && field_of(order, level.field, values[*first - 1]) == shared)
        --*first;
    while (*end < level.end && field_of(order, level.field, values[*end]) == shared)
        ++*end;
    return true;
}

/* `spare` has room for as many. Each level takes two whole digits off the keys, which bounds their number. */
APART void sort_items(Order order, Items items, Items spare, int64 count) {
    if (count > FEW && end_of_slope(order, items.values, 0, count, false) == count)
        return;
    Level levels[MAX_LEVELS];
    int depth = 0;
    int64 first = 0, end = count;
    do {
        const Items run = items_from(items, first);
        Field field;
        if (end - first <= FEW) {
            sort_few(order, run, (int)(end - first));
            first = end;
        } else if (sort_by_leading_bits(order, run, spare, end - first, &field)) {
            first = end;
        } else {
            levels[depth++] = (Level){field, end};
        }
        while (depth > 0 && !find_run(order, items.values, levels[depth - 1], &first, &end))
            depth--;
    } while (depth > 0);
}
