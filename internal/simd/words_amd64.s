//go:build !purego

#include "textflag.h"

// NEXT moves the index in AX on by a vector, and loops while it is below CX.
#define NEXT(loop) \
	ADDQ $8, AX; \
	CMPQ AX, CX; \
	JB   loop

// REDUCE joins all lanes of z by op, into a general register.
#define REDUCE(op, z, x, result) \
	VALIGNQ $4, z, z, Z7; \
	op      Z7, z, z; \
	VALIGNQ $2, z, z, Z7; \
	op      Z7, z, z; \
	VALIGNQ $1, z, z, Z7; \
	op      Z7, z, z; \
	VMOVQ   x, result

// START_SUM prepares for RUNNING_SUM, given the sum so far in a general register.
#define START_SUM(sum) \
	VPBROADCASTQ sum, Z4; \
	VPXORQ       Z5, Z5, Z5; \
	MOVL         $7, DX; \
	VPBROADCASTQ DX, Z6

// RUNNING_SUM adds to each lane of Z0 those before it, and the sum so far in Z4.
#define RUNNING_SUM \
	VALIGNQ $7, Z5, Z0, Z1; \
	VPADDQ  Z1, Z0, Z0; \
	VALIGNQ $6, Z5, Z0, Z1; \
	VPADDQ  Z1, Z0, Z0; \
	VALIGNQ $4, Z5, Z0, Z1; \
	VPADDQ  Z1, Z0, Z0; \
	VPERMQ  Z0, Z6, Z1; \
	VPADDQ  Z4, Z0, Z0; \
	VPADDQ  Z1, Z4, Z4

// func spanWide(words []int64) (least, most, differing int64)
TEXT ·spanWide(SB), NOSPLIT, $0-48
	MOVQ         words_base+0(FP), SI
	MOVQ         words_len+8(FP), CX
	XORL         AX, AX
	VPBROADCASTQ (SI), Z4
	VMOVDQA64    Z4, Z1
	VMOVDQA64    Z4, Z2
	VPXORQ       Z3, Z3, Z3

loop:
	VMOVDQU64  (SI)(AX*8), Z0
	VPMINSQ    Z0, Z1, Z1
	VPMAXSQ    Z0, Z2, Z2
	VPTERNLOGQ $0xF6, Z4, Z0, Z3 // Z3 |= Z0 ^ Z4
	NEXT(loop)
	REDUCE(VPMINSQ, Z1, X1, AX)
	REDUCE(VPMAXSQ, Z2, X2, BX)
	REDUCE(VPORQ, Z3, X3, CX)
	MOVQ       AX, least+24(FP)
	MOVQ       BX, most+32(FP)
	MOVQ       CX, differing+40(FP)
	VZEROUPPER
	RET

// func gapsWide(words []int64, least, most int64) (above, below uint64)
TEXT ·gapsWide(SB), NOSPLIT, $0-56
	MOVQ         words_base+0(FP), SI
	MOVQ         words_len+8(FP), CX
	MOVQ         least+24(FP), AX
	MOVQ         most+32(FP), BX
	INCQ         AX
	DECQ         BX
	VPBROADCASTQ AX, Z4
	VPBROADCASTQ BX, Z5
	VPTERNLOGQ   $0xFF, Z1, Z1, Z1
	VMOVDQA64    Z1, Z2
	XORL         AX, AX

loop:
	VMOVDQU64 (SI)(AX*8), Z0
	VPSUBQ    Z4, Z0, Z3
	VPSUBQ    Z0, Z5, Z0
	VPMINUQ   Z3, Z1, Z1
	VPMINUQ   Z0, Z2, Z2
	NEXT(loop)
	REDUCE(VPMINUQ, Z1, X1, AX)
	REDUCE(VPMINUQ, Z2, X2, BX)
	MOVQ      AX, above+40(FP)
	MOVQ      BX, below+48(FP)
	VZEROUPPER
	RET

// func changesWide(words []int64, previous *int64) int
TEXT ·changesWide(SB), NOSPLIT, $0-40
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	MOVQ previous+24(FP), DI
	XORL AX, AX
	XORL BX, BX

loop:
	VMOVDQU64 (SI)(AX*8), Z0
	VPCMPQ    $4, (DI)(AX*8), Z0, K1 // not equal
	KMOVB     K1, DX
	POPCNTL   DX, DX
	ADDQ      DX, BX
	NEXT(loop)
	MOVQ      BX, ret+32(FP)
	VZEROUPPER
	RET

// func stepsWide(dst []int64, words *int64)
TEXT ·stepsWide(SB), NOSPLIT, $0-32
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ words+24(FP), SI
	XORL AX, AX

loop:
	VMOVDQU64 8(SI)(AX*8), Z0
	VPSUBQ    (SI)(AX*8), Z0, Z0
	VMOVDQU64 Z0, (DI)(AX*8)
	NEXT(loop)
	VZEROUPPER
	RET

// func lengthsWide(dst []int64, offsets *uint32)
TEXT ·lengthsWide(SB), NOSPLIT, $0-32
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ offsets+24(FP), SI
	XORL AX, AX

loop:
	VMOVDQU   4(SI)(AX*4), Y0
	VPSUBD    (SI)(AX*4), Y0, Y0
	VPMOVZXDQ Y0, Z0
	VMOVDQU64 Z0, (DI)(AX*8)
	NEXT(loop)
	VZEROUPPER
	RET

// func accumulateWide(words []int64)
TEXT ·accumulateWide(SB), NOSPLIT, $0-24
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	XORL AX, AX
	START_SUM(AX)

loop:
	VMOVDQU64 (SI)(AX*8), Z0
	RUNNING_SUM
	VMOVDQU64 Z0, (SI)(AX*8)
	NEXT(loop)
	VZEROUPPER
	RET

// func endsWide(dst []uint32, lengths *int64, start int64) (end, seen int64)
TEXT ·endsWide(SB), NOSPLIT, $0-56
	MOVQ   dst_base+0(FP), DI
	MOVQ   dst_len+8(FP), CX
	MOVQ   lengths+24(FP), SI
	MOVQ   start+32(FP), BX
	XORL   AX, AX
	VPXORQ Z3, Z3, Z3
	START_SUM(BX)

loop:
	VMOVDQU64 (SI)(AX*8), Z0
	VPORQ     Z0, Z3, Z3
	RUNNING_SUM
	VPMOVQD   Z0, Y0
	VMOVDQU   Y0, (DI)(AX*4)
	NEXT(loop)
	VMOVQ     X4, AX
	REDUCE(VPORQ, Z3, X3, BX)
	MOVQ      AX, end+40(FP)
	MOVQ      BX, seen+48(FP)
	VZEROUPPER
	RET
