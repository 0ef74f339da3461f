// The kernels of Dot.
#include "dot.h"
#include "reduce.h"
