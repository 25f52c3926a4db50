#define SIDE 5
#include "../convolve.h"
