//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define AT DI
#define FROM SI
#define LENGTH CX
#define FIRST_FIELD R8
#define FIELDS_END R9
#define FIELD R10
#define ROW R11
#define NULL_WORD R12
#define RESULTS R13

// START_VALUE copies the first 32 bytes of FIELD's value in ROW to 1(AT).
#define START_VALUE \
	MOVQ  field_offsets(FIELD), AX; \
	MOVL  (AX)(ROW*4), FROM; \
	MOVL  4(AX)(ROW*4), LENGTH; \
	SUBL  FROM, LENGTH; \
	ADDQ  field_data(FIELD), FROM; \
	MOVOU (FROM), X0; \
	MOVOU 16(FROM), X1; \
	MOVOU X0, 1(AT); \
	MOVOU X1, 17(AT)

// COPY_MORE copies the 32 bytes from AX on, and compares the new AX with LENGTH.
#define COPY_MORE \
	MOVOU (FROM)(AX*1), X0; \
	MOVOU 16(FROM)(AX*1), X1; \
	MOVOU X0, 1(AT)(AX*1); \
	MOVOU X1, 17(AT)(AX*1); \
	ADDQ  $32, AX; \
	CMPQ  AX, LENGTH

// TEST_NULL sets the carry if the value is NULL. NULLs are too random for a branch.
#define TEST_NULL \
	MOVQ field_nulls(FIELD)(NULL_WORD*8), AX; \
	BTQ  ROW, AX

#define START_ROW \
	MOVQ FIRST_FIELD, FIELD; \
	MOVQ ROW, NULL_WORD; \
	SHRQ $6, NULL_WORD

// func joinFields(dst []byte, fields []field, ends []int) bool
TEXT ·joinFields(SB), NOSPLIT, $0-73
	MOVQ   dst_base+0(FP), AT
	MOVQ   fields_base+24(FP), FIRST_FIELD
	MOVQ   fields_len+32(FP), FIELDS_END
	IMULQ  $field__size, FIELDS_END
	ADDQ   FIRST_FIELD, FIELDS_END
	MOVQ   ends_base+48(FP), RESULTS
	XORL   ROW, ROW

row:
	START_ROW
	MOVQ AT, BX // where the last value that is not NULL ends

value:
	START_VALUE
	CMPQ LENGTH, $32
	JA   long

copied:
	TEST_NULL
	LEAQ    1(AT)(LENGTH*1), DX
	CMOVQCC DX, BX
	SBBQ    $-1, LENGTH
	MOVB    LENGTH, (AT)
	MOVQ    DX, AT
	ADDQ    $field__size, FIELD
	CMPQ    FIELD, FIELDS_END
	JB      value

	MOVQ BX, AT
	SUBQ dst_base+0(FP), BX
	MOVQ BX, (RESULTS)(ROW*8)
	INCQ ROW
	CMPQ ROW, ends_len+56(FP)
	JB   row
	MOVB $1, ret+72(FP)
	RET

long:
	CMPQ LENGTH, $126
	JA   longPrefix
	MOVL $32, AX

more:
	COPY_MORE
	JB  more
	JMP copied

longPrefix:
	MOVB $0, ret+72(FP)
	RET

// func joinMessages(dst []byte, fields []field, lengths []int, hole int) int
TEXT ·joinMessages(SB), NOSPLIT, $0-88
	MOVQ   dst_base+0(FP), BX // the start of the message
	MOVQ   fields_base+24(FP), FIRST_FIELD
	MOVQ   fields_len+32(FP), FIELDS_END
	IMULQ  $field__size, FIELDS_END
	ADDQ   FIRST_FIELD, FIELDS_END
	MOVQ   lengths_base+48(FP), RESULTS
	XORL   ROW, ROW
	PXOR   X2, X2

row:
	START_ROW
	MOVQ hole+72(FP), AT
	ADDQ BX, AT

value:
	START_VALUE
	MOVB $0x23, (AT) // '#'
	CMPQ LENGTH, $32
	JA   long

copied:
	TEST_NULL
	SBBQ $-1, LENGTH
	ADDQ LENGTH, AT
	ADDQ $field__size, FIELD
	CMPQ FIELD, FIELDS_END
	JB   value

	MOVB   $0x80, (AT)
	MOVOU  X2, 1(AT)
	MOVOU  X2, 17(AT)
	MOVOU  X2, 33(AT)
	MOVOU  X2, 49(AT)
	SUBQ   BX, AT
	MOVQ   AT, (RESULTS)(ROW*8)
	LEAQ   const_maxPadding(AT), AX
	ANDQ   $-const_blockBytes, AX
	ADDQ   AX, BX
	SHLQ   $3, AT
	BSWAPQ AT
	MOVQ   AT, -const_lengthBytes(BX)
	INCQ   ROW
	CMPQ   ROW, lengths_len+56(FP)
	JB     row
	SUBQ   dst_base+0(FP), BX
	MOVQ   BX, ret+80(FP)
	RET

long:
	MOVL $32, AX

more:
	COPY_MORE
	JB  more
	JMP copied
