//go:build !purego

#include "textflag.h"

#define TAKE(words, least, most, differing) \
	VMOVDQU   words, Y7; \
	VPCMPGTQ  Y7, least, Y8; \
	VPCMPGTQ  most, Y7, Y9; \
	VBLENDVPD Y8, Y7, least, least; \
	VBLENDVPD Y9, Y7, most, most; \
	VPXOR     Y6, Y7, Y7; \
	VPOR      Y7, differing, differing

// func spanByLane(words []int64, least, most, differing *[8]int64)
TEXT ·spanByLane(SB), NOSPLIT, $0-48
	MOVQ         words_base+0(FP), SI
	MOVQ         words_len+8(FP), CX
	LEAQ         -64(SI)(CX*8), DX // the last eight words, which may overlap those before
	VPBROADCASTQ (SI), Y6
	VMOVDQA      Y6, Y0
	VMOVDQA      Y6, Y1
	VMOVDQA      Y6, Y2
	VMOVDQA      Y6, Y3
	VPXOR        Y4, Y4, Y4
	VPXOR        Y5, Y5, Y5

next:
	TAKE((SI), Y0, Y2, Y4)
	TAKE(32(SI), Y1, Y3, Y5)
	ADDQ $64, SI
	CMPQ SI, DX
	JB   next
	TAKE((DX), Y0, Y2, Y4)
	TAKE(32(DX), Y1, Y3, Y5)

	MOVQ    least+24(FP), AX
	MOVQ    most+32(FP), BX
	MOVQ    differing+40(FP), CX
	VMOVDQU Y0, (AX)
	VMOVDQU Y1, 32(AX)
	VMOVDQU Y2, (BX)
	VMOVDQU Y3, 32(BX)
	VMOVDQU Y4, (CX)
	VMOVDQU Y5, 32(CX)
	VZEROUPPER
	RET
