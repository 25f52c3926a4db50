#define SIDE 7
#include "../convolve.h"
