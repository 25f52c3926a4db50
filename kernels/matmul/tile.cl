/* What the tiled forms of the matrix product share. A block makes one tile of one matrix, from one part of the depth. */
#include "product.cl"

typedef struct Tile {
    int64 a_offset, b_offset, result_offset; /* of its first elements */
    int rows, columns;
    int64 depth;
} Tile;

FUNCTION Tile tile_of_block(Product product, uint64 block) {
    const unsigned across = (unsigned)product.b.tiles, tiles = across * (unsigned)product.a.tiles;
    const uint64 layer = block / tiles, part = layer / product.stack.count;
    const unsigned within = (unsigned)(block - layer * tiles);
    const int64 column = within % across * product.b.tile, row = within / across * product.a.tile;
    const int64 first = (int64)part * product.part_depth;
    const Offsets offsets = offsets_of_matrix(product, layer - part * product.stack.count);
    Tile tile;
    tile.a_offset = offsets.a + row * product.a.line_stride + first * product.a.depth_stride;
    tile.b_offset = offsets.b + column * product.b.line_stride + first * product.b.depth_stride;
    tile.result_offset = ((int64)layer * product.a.lines + row) * product.b.lines + column;
    tile.rows = (int)min(product.a.tile, product.a.lines - row);
    tile.columns = (int)min(product.b.tile, product.b.lines - column);
    tile.depth = min(product.part_depth, product.depth - first);
    return tile;
}
