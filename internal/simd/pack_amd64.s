//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// LOAD_FRAME takes the frame at DX: the base to Z8, the shift to Z9, the width to BX, and
// a mask of so many bits to R8 and K1.
#define LOAD_FRAME \
	VPBROADCASTQ Frame_Base(DX), Z8; \
	VPBROADCASTQ Frame_Shift(DX), Z9; \
	MOVQ         Frame_Width(DX), BX; \
	MOVQ         $-1, R8; \
	BZHIQ        BX, R8, R8; \
	KMOVQ        R8, K1

#define LOAD_NUMBERS \
	VMOVDQU64 (SI), Z0; \
	VPSUBQ    Z8, Z0, Z0; \
	VPSRLVQ   Z9, Z0, Z0

#define NEXT(words, packed) \
	ADDQ $64, words; \
	ADDQ BX, packed; \
	SUBQ $8, CX; \
	JNZ  loop

// func packWide(dst *byte, words []int64, f *Frame, s *shuffle)
TEXT ·packWide(SB), NOSPLIT, $0-48
	MOVQ      dst+0(FP), DI
	MOVQ      words_base+8(FP), SI
	MOVQ      words_len+16(FP), CX
	MOVQ      f+32(FP), DX
	MOVQ      s+40(FP), AX
	LOAD_FRAME
	VMOVDQU64 shuffle_bits(AX), Z4
	VMOVDQU64 shuffle_collect(AX), Z5
	VMOVDQU64 (shuffle_collect+64)(AX), Z6
	KMOVQ     shuffle_filled(AX), K2
	KMOVQ     (shuffle_filled+8)(AX), K3

loop:
	LOAD_NUMBERS
	VPSLLVQ  Z4, Z0, Z0
	VPERMB.Z Z0, Z5, K2, Z1
	VPERMB.Z Z0, Z6, K3, Z2
	VPORQ    Z1, Z2, Z0
	VMOVDQU8 Z0, K1, (DI)
	NEXT(SI, DI)
	VZEROUPPER
	RET

// func packNarrowWide(dst *byte, words []int64, f *Frame, fields uint64)
TEXT ·packNarrowWide(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ words_base+8(FP), SI
	MOVQ words_len+16(FP), CX
	MOVQ f+32(FP), DX
	MOVQ fields+40(FP), R9
	LOAD_FRAME

loop:
	LOAD_NUMBERS
	VPMOVQB Z0, X0
	VMOVQ   X0, AX
	PEXTQ   R9, AX, AX
	MOVQ    AX, (DI)
	NEXT(SI, DI)
	VZEROUPPER
	RET

// func unpackWide(dst []int64, src *byte, f *Frame, s *shuffle)
TEXT ·unpackWide(SB), NOSPLIT, $0-48
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         src+24(FP), SI
	MOVQ         f+32(FP), DX
	MOVQ         s+40(FP), AX
	LOAD_FRAME
	VMOVDQU64    shuffle_bits(AX), Z4
	VMOVDQU64    shuffle_spread(AX), Z5
	VPBROADCASTQ R8, Z6

loop:
	VMOVDQU8.Z (SI), K1, Z0
	VPERMB     Z0, Z5, Z0
	VPSRLVQ    Z4, Z0, Z0
	VPANDQ     Z6, Z0, Z0
	VPSLLVQ    Z9, Z0, Z0
	VPADDQ     Z8, Z0, Z0
	VMOVDQU64  Z0, (DI)
	NEXT(DI, SI)
	VZEROUPPER
	RET
