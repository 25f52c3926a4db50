#include "formats/image/jpeg_code.h"

#include "formats/image/jpeg_header.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_CODE = 16,
    TABLES = 4,
    COMPONENTS = 4,
    MOST_UNIT_BLOCKS = 10,
    MOST_SCANS = 500 /* libjpeg's */
};
enum { DC, AC };

typedef struct HuffmanTable {
    uint8_t counts[LONGEST_CODE]; /* of the codes of each length */
    uint8_t symbols[256];
} HuffmanTable;

typedef struct Component {
    int id, across, down;
    int64_t blocks;
    const HuffmanTable *tables[2];
    uint64_t
        *nonzero; /* in a progressive file: for each block, a bit for each coefficient that has a value */
} Component;

struct JpegCode {
    size_t file_size;
    HuffmanTable tables[2][TABLES];
    Component components[COMPONENTS];
    int component_count, scan_count;
    bool is_progressive;
    int64_t interleaved_units, interval;

    /* The scan. Its units are its blocks if it has one component, and else some blocks of each. */
    Component *unit[MOST_UNIT_BLOCKS];
    int unit_blocks, first, last;
    bool refines;
    int64_t units, done;
};

typedef struct BitReader {
    const uint8_t *bytes;
    size_t size, at;
    unsigned byte;
    int bits; /* left in that byte */
    bool is_exhausted;
    int64_t empty_blocks; /* that are still to come, and have no new coefficients */
} BitReader;

/* Tables */

/* Frames of Motion JPEG leave out their tables, and mean those of the standard's annex K. In each, the
 * symbols that are not listed here follow in rising order. */
static void set_standard_tables(JpegCode *code) {
    static const struct {
        uint8_t counts[LONGEST_CODE], listed, symbols[43];
    } standard[2][2] = {
        [DC] = {{{0, 1, 5, 1, 1, 1, 1, 1, 1}, 1}, {{0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1}, 1}},
        [AC] = {{{0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125},
                 37,
                 {0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13,
                  0x51, 0x61, 0x07, 0x22, 0x71, 0x14, 0x32, 0x81, 0x91, 0xA1, 0x08, 0x23, 0x42,
                  0xB1, 0xC1, 0x15, 0x52, 0xD1, 0xF0, 0x24, 0x33, 0x62, 0x72, 0x82}},
                {{0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119},
                 43,
                 {0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12, 0x41, 0x51, 0x07, 0x61,
                  0x71, 0x13, 0x22, 0x32, 0x81, 0x08, 0x14, 0x42, 0x91, 0xA1, 0xB1, 0xC1, 0x09, 0x23, 0x33,
                  0x52, 0xF0, 0x15, 0x62, 0x72, 0xD1, 0x0A, 0x16, 0x24, 0x34, 0xE1, 0x25, 0xF1}}}};
    for (int kind = DC; kind <= AC; kind++) {
        for (int i = 0; i < 2; i++) {
            HuffmanTable *table = &code->tables[kind][i];
            size_t count = standard[kind][i].listed;
            memcpy(table->counts, standard[kind][i].counts, sizeof table->counts);
            memcpy(table->symbols, standard[kind][i].symbols, count);
            for (int symbol = 1; symbol < 256; symbol++) {
                const bool exists = kind == DC ? symbol <= 11 : symbol % 16 >= 1 && symbol % 16 <= 10;
                if (exists && !memchr(table->symbols, symbol, count))
                    table->symbols[count++] = (uint8_t)symbol;
            }
        }
    }
}

JpegCode *jpeg_code_new(size_t file_size) {
    JpegCode *code = calloc(1, sizeof *code);
    if (code) {
        code->file_size = file_size;
        set_standard_tables(code);
    }
    return code;
}

void jpeg_code_free(JpegCode *code) {
    for (int i = 0; code && i < COMPONENTS; i++)
        free(code->components[i].nonzero);
    free(code);
}

static bool note_tables(JpegCode *code, const uint8_t *bytes, size_t size) {
    for (size_t length; size > 0; bytes += length, size -= length) {
        length = jpeg_table_size(MARKER_HUFFMAN_TABLES, bytes, size);
        if (length == 0)
            return false;
        HuffmanTable *table = &code->tables[bytes[0] >> 4][bytes[0] & 15];
        memcpy(table->counts, bytes + 1, LONGEST_CODE);
        memcpy(table->symbols, bytes + 1 + LONGEST_CODE, length - 1 - LONGEST_CODE);
    }
    return true;
}

/* Frames and scans */

static int64_t blocks_along(int64_t pixels, int samples, int most_samples) {
    return (pixels * samples + 8 * most_samples - 1) / (8 * most_samples);
}

static bool note_frame(JpegCode *code, int marker, const uint8_t *bytes, size_t size) {
    if (marker > MARKER_PROGRESSIVE || code->component_count > 0 || size < 6 || bytes[5] > COMPONENTS ||
        size != 6 + 3 * (size_t)bytes[5])
        return false;
    const int64_t height = picture_big_endian(bytes + 1, 2), width = picture_big_endian(bytes + 3, 2);
    int widest = 1, tallest = 1;
    code->is_progressive = marker == MARKER_PROGRESSIVE;
    code->component_count = bytes[5];
    for (int i = 0; i < code->component_count; i++) {
        const uint8_t *fields = bytes + 6 + 3 * i;
        const Component component = code->components[i] =
            (Component){.id = fields[0], .across = fields[1] >> 4, .down = fields[1] & 15};
        widest = component.across > widest ? component.across : widest;
        tallest = component.down > tallest ? component.down : tallest;
    }
    code->interleaved_units = blocks_along(width, 1, widest) * blocks_along(height, 1, tallest);
    for (int i = 0; i < code->component_count; i++) {
        Component *component = &code->components[i];
        component->blocks =
            blocks_along(width, component->across, widest) * blocks_along(height, component->down, tallest);
        /* Each block takes at least a bit of the file. */
        if (component->blocks == 0 || (uint64_t)component->blocks / 8 > code->file_size)
            return false;
        if (code->is_progressive)
            component->nonzero = calloc((size_t)component->blocks, sizeof *component->nonzero);
        if (code->is_progressive && !component->nonzero)
            return false;
    }
    return true;
}

/* Some encoders give all components one id, so a scan takes each only once. */
static Component *take_component(JpegCode *code, int id, unsigned *taken) {
    for (int i = 0; i < code->component_count; i++) {
        if (code->components[i].id == id && !(*taken >> i & 1)) {
            *taken |= 1U << i;
            return &code->components[i];
        }
    }
    return NULL;
}

static bool note_scan(JpegCode *code, const uint8_t *bytes, size_t size) {
    if (++code->scan_count > MOST_SCANS || size < 6 || size != 4 + 2 * (size_t)bytes[0])
        return false;
    const int count = bytes[0];
    unsigned taken = 0;
    code->unit_blocks = 0;
    for (const uint8_t *fields = bytes + 1; fields < bytes + size - 3; fields += 2) {
        Component *component = take_component(code, fields[0], &taken);
        if (!component || fields[1] >> 4 >= TABLES || (fields[1] & 15) >= TABLES)
            return false;
        component->tables[DC] = &code->tables[DC][fields[1] >> 4];
        component->tables[AC] = &code->tables[AC][fields[1] & 15];
        for (int left = count == 1 ? 1 : component->across * component->down; left > 0; left--) {
            if (code->unit_blocks == MOST_UNIT_BLOCKS)
                return false;
            code->unit[code->unit_blocks++] = component;
        }
    }
    const uint8_t *band = code->is_progressive ? bytes + size - 3 : (const uint8_t *)JPEG_SEQUENTIAL_FIELDS;
    code->first = band[0];
    code->last = band[1];
    code->refines = band[2] >> 4 != 0;
    code->units = count == 1 ? code->unit[0]->blocks : code->interleaved_units;
    code->done = 0;
    return code->first <= code->last && code->last < COEFFICIENTS &&
           (!code->is_progressive || (code->first == 0 ? code->last == 0 : count == 1));
}

bool jpeg_code_note(JpegCode *code, int marker, const uint8_t *bytes, size_t size) {
    if (marker == MARKER_INTERVAL && size == 2)
        code->interval = picture_big_endian(bytes, 2);
    switch (marker) {
    case MARKER_HUFFMAN_TABLES: return note_tables(code, bytes, size);
    case MARKER_SCAN: return note_scan(code, bytes, size);
    default: return !jpeg_is_frame(marker) || note_frame(code, marker, bytes, size);
    }
}

bool jpeg_code_has_run(const JpegCode *code) {
    return code->done < code->units;
}

/* The code */

/* A byte of 0xFF is followed by a zero, and any other pair is a marker. */
static bool is_at_marker(const BitReader *reader) {
    const uint8_t *next = reader->bytes + reader->at;
    return reader->size - reader->at < 2 || (next[0] == 0xFF && next[1] != 0);
}

static int read_bit(BitReader *reader) {
    if (reader->bits == 0) {
        reader->is_exhausted = is_at_marker(reader);
        if (reader->is_exhausted)
            return 0;
        reader->byte = reader->bytes[reader->at];
        reader->at += reader->byte == 0xFF ? 2 : 1;
        reader->bits = 8;
    }
    return reader->byte >> --reader->bits & 1;
}

static int read_bits(BitReader *reader, int count) {
    int value = 0;
    while (count-- > 0)
        value = value << 1 | read_bit(reader);
    return value;
}

/* Gives -1 if the table has no such code. */
static int read_symbol(BitReader *reader, const HuffmanTable *table) {
    for (int length = 0, first = 0, rank = 0; length < LONGEST_CODE; length++) {
        rank = rank << 1 | read_bit(reader);
        if (rank < table->counts[length])
            return table->symbols[first + rank];
        rank -= table->counts[length];
        first += table->counts[length];
    }
    return -1;
}

/* Passes the coefficients from `at` on until it has passed that many zeros and reaches the next, and gives
 * its place. A scan that refines has a bit for each one on the way that has a value. */
static int pass_zeros(const JpegCode *code, BitReader *reader, uint64_t nonzero, int at, int zeros) {
    if (!code->refines)
        return at + zeros;
    for (; at <= code->last; at++) {
        if (nonzero >> at & 1)
            (void)read_bit(reader);
        else if (zeros-- == 0)
            break;
    }
    return at;
}

static bool follow_band(const JpegCode *code, BitReader *reader, const HuffmanTable *table,
                        uint64_t *nonzero) {
    int at = code->first > 0 ? code->first : 1;
    for (; at <= code->last && reader->empty_blocks == 0; at++) {
        const int symbol = read_symbol(reader, table);
        if (symbol < 0)
            return false;
        const int zeros = symbol >> 4, bits = symbol & 15;
        if (bits == 0 && zeros < 15) {
            reader->empty_blocks = code->is_progressive ? (1 << zeros) + read_bits(reader, zeros) : 1;
            break;
        }
        (void)read_bits(reader, bits);
        at = pass_zeros(code, reader, *nonzero, at, zeros);
        if (at > code->last)
            return false;
        *nonzero |= (uint64_t)(bits > 0) << at;
    }
    if (reader->empty_blocks > 0) {
        (void)pass_zeros(code, reader, *nonzero, at, COEFFICIENTS);
        reader->empty_blocks--;
    }
    return true;
}

static bool follow_mean(const JpegCode *code, BitReader *reader, const HuffmanTable *table) {
    const int bits = code->refines ? 1 : read_symbol(reader, table);
    if (bits < 0 || bits > 15)
        return false;
    (void)read_bits(reader, bits);
    return true;
}

/* A unit beyond the scan's last has no past. */
static bool follow_unit(const JpegCode *code, BitReader *reader, int64_t unit, int first_block) {
    bool is_valid = true;
    for (int i = first_block; i < code->unit_blocks; i++) {
        const Component *component = code->unit[i];
        uint64_t none = 0,
                 *nonzero = code->first > 0 && unit < code->units ? &component->nonzero[unit] : &none;
        if (code->first == 0)
            is_valid &= follow_mean(code, reader, component->tables[DC]);
        if (code->last > 0)
            is_valid &= follow_band(code, reader, component->tables[AC], nonzero);
    }
    return is_valid && !reader->is_exhausted;
}

static bool ends_with(const BitReader *reader, unsigned pattern) {
    return ((reader->byte ^ pattern) & ((1U << reader->bits) - 1)) == 0;
}

/* After damage, a Huffman code soon falls into step again, but may have counted too many units by then. The
 * true last ones are then left over. A scan that refines means has a bit for each block, so it can only have
 * gained whole bytes. */
static bool goes_on_from(const JpegCode *code, BitReader reader, int first_block) {
    const bool has_no_codes = code->refines && code->last == 0;
    for (; !reader.is_exhausted; first_block = 0) {
        reader.empty_blocks = 0;
        if (has_no_codes)
            (void)read_bits(&reader, 8);
        else
            (void)follow_unit(code, &reader, code->units, first_block);
        if (!reader.is_exhausted && is_at_marker(&reader) && ends_with(&reader, 0xFF))
            return true;
    }
    return false;
}

/* Damage may also have shifted the count of blocks, so the rest may begin anywhere in a unit. */
static bool seems_to_go_on(const JpegCode *code, BitReader reader) {
    for (int block = 0; block < code->unit_blocks && !is_at_marker(&reader); block++) {
        if (goes_on_from(code, reader, block))
            return true;
    }
    return false;
}

bool jpeg_code_follow(JpegCode *code, const uint8_t *bytes, size_t size, JpegRun *run) {
    BitReader reader = {.bytes = bytes, .size = size};
    const int64_t left = code->units - code->done;
    const int64_t end = code->done + (code->interval > 0 && code->interval < left ? code->interval : left);
    for (; code->done < end; code->done++) {
        if (!follow_unit(code, &reader, code->done, 0))
            return false;
    }
    *run = (JpegRun){.size = reader.at,
                     .ends_with_ones = ends_with(&reader, 0xFF),
                     .ends_with_zeros = ends_with(&reader, 0),
                     .seems_to_go_on = seems_to_go_on(code, reader)};
    return reader.empty_blocks == 0;
}
