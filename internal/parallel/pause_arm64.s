#include "textflag.h"

// ISB takes about as long as x86's PAUSE, where YIELD takes no time at all.
TEXT ·pause(SB), NOSPLIT, $0-0
	ISB $15
	RET
