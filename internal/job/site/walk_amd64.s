#include "go_asm.h"
#include "textflag.h"

// func walk(s *Stack)
// A link that does not lead a little way up the stack ends the chain: it is
// nil at the top of a goroutine, and anything at all below a call from C.
TEXT ·walk(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ s+0(FP), DI
	LEAQ (const_depth*8)(DI), SI
	MOVQ (SP), AX
	MOVQ SP, CX
	MOVQ BP, BX

record:
	MOVQ AX, (DI)
	ADDQ $8, DI
	CMPQ DI, SI
	JEQ  done
	XORL AX, AX
	LEAQ -1(BX), DX
	SUBQ CX, DX
	CMPQ DX, $0x100000
	JHI  record
	MOVQ BX, CX
	MOVQ 8(BX), AX
	MOVQ (BX), BX
	JMP  record

done:
	RET
