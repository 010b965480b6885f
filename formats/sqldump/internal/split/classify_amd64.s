//go:build !purego

#include "textflag.h"

DATA fixed<>+0(SB)/8, $"\\()-`#/ "
GLOBL fixed<>(SB), RODATA|NOPTR, $8

// FIRST compares the block in Y0 and Y1 with a byte, into Y3 and Y4.
#define FIRST(byte) \
	VPBROADCASTB byte, Y2 \
	VPCMPEQB     Y0, Y2, Y3 \
	VPCMPEQB     Y1, Y2, Y4

// ALSO adds the matches of another byte.
#define ALSO(byte) \
	VPBROADCASTB byte, Y2 \
	VPCMPEQB     Y0, Y2, Y5 \
	VPCMPEQB     Y1, Y2, Y6 \
	VPOR         Y5, Y3, Y3 \
	VPOR         Y6, Y4, Y4

// STORE writes the matches as the mask at an offset.
#define STORE(offset) \
	VPMOVMSKB Y3, AX \
	VPMOVMSKB Y4, CX \
	SHLQ      $32, CX \
	ORQ       CX, AX \
	MOVQ      AX, offset(DI)

// func classifyAVX2(block *[64]byte, marks *markSet, m *masks)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-24
	MOVQ    block+0(FP), SI
	MOVQ    marks+8(FP), BX
	MOVQ    m+16(FP), DI
	LEAQ    fixed<>(SB), DX
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1

	FIRST(0(BX))
	STORE(0)
	FIRST(0(DX))
	STORE(8)
	FIRST(1(DX))
	STORE(16)
	FIRST(2(DX))
	STORE(24)
	FIRST(3(DX))
	STORE(32)
	FIRST(1(BX))
	ALSO(2(BX))
	ALSO(4(DX))
	ALSO(5(DX))
	ALSO(6(DX))
	STORE(40)

	VZEROUPPER
	RET
