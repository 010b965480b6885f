#include "textflag.h"

// Stores a bit for each byte of Y0 and Y1 that equals the bytes of char.
#define MATCH(char, offset) \
	VPCMPEQB  char, Y0, Y2 \
	VPCMPEQB  char, Y1, Y3 \
	VPMOVMSKB Y2, AX       \
	VPMOVMSKB Y3, BX       \
	SHLQ      $32, BX      \
	ORQ       BX, AX       \
	MOVQ      AX, offset(DI)

// func matchAVX2(out *matches, data *byte, blocks int, chars *[4]byte)
TEXT ·matchAVX2(SB), NOSPLIT, $0-32
	MOVQ         out+0(FP), DI
	MOVQ         data+8(FP), SI
	MOVQ         blocks+16(FP), CX
	MOVQ         chars+24(FP), DX
	VPBROADCASTB 0(DX), Y4
	VPBROADCASTB 1(DX), Y5
	VPBROADCASTB 2(DX), Y6
	VPBROADCASTB 3(DX), Y7

block:
	VMOVDQU 0(SI), Y0
	VMOVDQU 32(SI), Y1
	MATCH(Y4, 0)
	MATCH(Y5, 8)
	MATCH(Y6, 16)
	MATCH(Y7, 24)
	ADDQ    $64, SI
	ADDQ    $32, DI
	DECQ    CX
	JNZ     block
	VZEROUPPER
	RET
