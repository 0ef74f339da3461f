#include "go_asm.h"
#include "textflag.h"

// func walk(s *Stack)
// See walk_amd64.s.
TEXT ·walk(SB), NOSPLIT|NOFRAME, $0-8
	MOVD s+0(FP), R0
	ADD  $(const_depth*8), R0, R1
	MOVD R30, R2
	MOVD R29, R3
	SUB  $8, R3, R4
	MOVD $0x100000, R6

record:
	MOVD.P R2, 8(R0)
	CMP    R0, R1
	BEQ    done
	MOVD   ZR, R2
	SUB    $1, R3, R5
	SUB    R4, R5, R5
	CMP    R6, R5
	BHI    record
	MOVD   R3, R4
	MOVD   8(R3), R2
	MOVD   (R3), R3
	B      record

done:
	RET
