/* What the two forms of the sort share. algorithms/sort/stage.c defines ELEMENT_SIZE, and describes the dtype and the
 * direction in arguments, so one build serves all the dtypes of a size.
 *
 * Elements move as bits, and nothing here computes with floats. Each pass works out their keys anew. */
#include "portable.cl"

#if ELEMENT_SIZE == 1
typedef unsigned char Bits;
#elif ELEMENT_SIZE == 2
typedef unsigned short Bits;
#elif ELEMENT_SIZE == 4
typedef unsigned Bits;
#else
typedef uint64 Bits;
#endif

#if ELEMENT_SIZE == 8
typedef uint64 Key;
typedef int64 SignedKey;
#define KEY_BITS 64
#else
typedef unsigned Key;
typedef int SignedKey;
#define KEY_BITS 32
#endif

typedef struct Order {
    Key sign;          /* a float's sign bit, else 0 */
    Key flip;          /* the bits to invert, for signed numbers and for descending order */
    Key limit, beyond; /* all magnitudes over the limit, which are NaN or true, have the key `beyond` */
} Order;

/* The result of sort is `values`, and that of argsort `positions`. Each form says what the rest holds. Like
 * the copy, a sort cannot fail and is safe on any bits, so it ignores the two parameters that every kernel
 * gets. */
#define SORT_PARAMETERS(P) \
    P(GLOBAL const Bits *, source) P(GLOBAL Bits *, values) P(GLOBAL Bits *, spare_values) \
    P(GLOBAL int64 *, positions) P(GLOBAL unsigned *, spare_positions) P(GLOBAL unsigned *, tables) P(int64, sign) \
    P(int64, flip) P(int64, limit) P(int64, beyond) P(int64, source_offset) P(int64, has_positions) P(int64, rows) \
    P(int64, length)
#define ORDER_FROM_PARAMETERS {(Key)sign, (Key)flip, (Key)limit, (Key)beyond}

/* Keys rise along the result, and are equal for ties. Negating the magnitude makes -0 tie with 0. */
FUNCTION Key key_of(Order order, Bits bits) {
    Key magnitude = bits & ~order.sign;
    Key negative = (Key)((SignedKey)((bits & order.sign) << (KEY_BITS - 8 * ELEMENT_SIZE)) >> (KEY_BITS - 1));
    return magnitude > order.limit ? order.beyond : (Bits)((magnitude ^ negative) - negative) ^ order.flip;
}
