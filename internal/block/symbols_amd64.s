//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define TABLE DI
#define IN SI
#define WORD BX
#define TOKEN AX

// STEP encodes one symbol of a stream, and jumps if that ends a page. While this runs, a
// stream's position in the output is an address.
#define STEP(from, at, pageEnd) \
	MOVQ    (IN)(from*1), WORD; \
	IMUL3L  $const_longFactor, WORD, CX; \
	MOVWLZX WORD, TOKEN; \
	SHRL    $(32-const_longSlotBits), CX; \
	MOVWLZX symbolTable_short(TABLE)(TOKEN*2), TOKEN; \
	ADDL    CX, CX; \
	MOVB    WORD, 1(at); \
	XORQ    (symbolTable_long+longSymbol_text)(TABLE)(CX*8), WORD; \
	MOVBLZX (symbolTable_long+longSymbol_bits)(TABLE)(CX*8), DX; \
	BZHIQ   DX, WORD, WORD; \
	CMOVWEQ (symbolTable_long+longSymbol_token)(TABLE)(CX*8), TOKEN; \
	MOVB    TOKEN, (at); \
	CMPB    TOKEN, $const_escape; \
	SBBQ    $-2, at; \
	SHRL    $8, TOKEN; \
	MOVQ    from, DX; \
	ADDQ    TOKEN, from; \
	XORQ    from, DX; \
	TESTL   $const_symbolPageSize, DX; \
	JNZ     pageEnd

#define END_PAGE(number, from, at, next) \
	ANDQ $-const_symbolPageSize, from; \
	MOVQ from, AX; \
	SHRQ $const_symbolPageShift, AX; \
	MOVQ at, BX; \
	SUBQ out_start+8(FP), BX; \
	MOVQ pageEnds+32(FP), CX; \
	MOVQ BX, -8(CX)(AX*8); \
	MOVQ streams+24(FP), CX; \
	CMPQ from, (number*stream__size+stream_to)(CX); \
	JB   next; \
	JMP  done

#define LOAD(number, from, at) \
	MOVQ (number*stream__size+stream_from)(CX), from; \
	MOVQ (number*stream__size+stream_at)(CX), at; \
	ADDQ out_start+8(FP), at

#define SAVE(number, from, at) \
	SUBQ out_start+8(FP), at; \
	MOVQ from, (number*stream__size+stream_from)(CX); \
	MOVQ at, (number*stream__size+stream_at)(CX)

// func encodeAbreastBMI2(t *symbolTable, out, in memory, streams *[4]stream, pageEnds *int64)
TEXT ·encodeAbreastBMI2(SB), NOSPLIT, $0-40
	MOVQ t+0(FP), TABLE
	MOVQ in_start+16(FP), IN
	MOVQ streams+24(FP), CX
	LOAD(0, R8, R9)
	LOAD(1, R10, R11)
	LOAD(2, R12, R13)
	LOAD(3, R14, R15)

first:
	STEP(R8, R9, endFirst)

second:
	STEP(R10, R11, endSecond)

third:
	STEP(R12, R13, endThird)

fourth:
	STEP(R14, R15, endFourth)
	JMP first

endFirst:
	END_PAGE(0, R8, R9, second)

endSecond:
	END_PAGE(1, R10, R11, third)

endThird:
	END_PAGE(2, R12, R13, fourth)

endFourth:
	END_PAGE(3, R14, R15, first)

done:
	SAVE(0, R8, R9)
	SAVE(1, R10, R11)
	SAVE(2, R12, R13)
	SAVE(3, R14, R15)
	RET
