/* The least and the greatest of a captured table's numbers, which tell a group how far its offsets reach. */
#include "bind/values/captures/tour.h"

#include <math.h>

static bool take_number(Extremes *extremes, double number) {
    extremes->least = number < extremes->least ? number : extremes->least;
    extremes->greatest = number > extremes->greatest ? number : extremes->greatest;
    return !isnan(number);
}

static bool take_value(Tour *tour, void *extremes) {
    if (tour->memory_at < 0)
        return lua_type(tour->L, -1) == LUA_TNUMBER && take_number(extremes, lua_tonumber(tour->L, -1));
    const DType dtype = tour->walk->values[tour_capture(tour)].ctype->dtype;
    bool are_numbers = true;
    for (int64_t i = 0; i < tour->run.count && are_numbers; i++) {
        Word element = {0};
        memcpy(&element, tour->run.address + i * tour->run.stride, (size_t)dtype_table[dtype].size);
        are_numbers = take_number(extremes, dtype_read_double(dtype, &element, 0));
    }
    return are_numbers;
}

Extremes capture_find_extremes(Walk *walk, int index) {
    const Extremes unknown = {HUGE_VAL, -HUGE_VAL};
    Extremes found = unknown;
    Tour tour;
    return tour_plan(&tour, walk, index) && tour_values(&tour, take_value, &found) ? found : unknown;
}
