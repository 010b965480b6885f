//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define AT R8
#define END R9
#define LENGTH CX
#define LONGEST 512 // above which a plain copy is as fast

// gatherWide stops at a value that is long, or is not safely within both buffers.
// func gatherWide(dst []byte, at int, ends []uint32, src []byte, stops *uint32) int
TEXT ·gatherWide(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R10
	MOVQ at+24(FP), AT
	MOVQ ends_base+32(FP), R11
	MOVQ src_base+56(FP), SI
	MOVQ stops+80(FP), R12
	SUBQ $const_GatherRoom, R10
	MOVQ $-1, R13
	XORL AX, AX

value:
	MOVL (R11)(AX*4), END
	MOVL (R12)(AX*4), BX
	CMPQ END, R10
	JGT  done
	CMPQ BX, src_len+64(FP)
	JA   done
	MOVQ END, LENGTH
	SUBQ AT, LENGTH
	SUBQ LENGTH, BX
	JB   done
	CMPQ LENGTH, $64
	JA   long

last:
	BZHIQ      LENGTH, R13, DX
	KMOVQ      DX, K1
	VMOVDQU8.Z (SI)(BX*1), K1, Z0
	VMOVDQU64  Z0, (DI)(AT*1)
	MOVQ       END, AT
	INCQ       AX
	CMPQ       AX, ends_len+40(FP)
	JB         value

done:
	MOVQ AX, ret+88(FP)
	VZEROUPPER
	RET

long:
	CMPQ LENGTH, $LONGEST
	JA   done

more:
	VMOVDQU64 (SI)(BX*1), Z0
	VMOVDQU64 Z0, (DI)(AT*1)
	ADDQ      $64, BX
	ADDQ      $64, AT
	SUBQ      $64, LENGTH
	CMPQ      LENGTH, $64
	JA        more
	JMP       last

// plainWide takes whole blocks, and returns the start of a character.
// func plainWide(text []byte, leads Leads) int
TEXT ·plainWide(SB), NOSPLIT, $0-40
	MOVQ         text_base+0(FP), SI
	MOVQ         text_len+8(FP), CX
	MOVBLZX      leads_First+24(FP), AX
	MOVBLZX      leads_Count+25(FP), BX
	VPBROADCASTB AX, Z4
	VPBROADCASTB BX, Z5
	MOVL         $0xC0, AX
	VPBROADCASTB AX, Z6
	SUBQ         $64, CX
	XORL         AX, AX
	XORL         R8, R8 // 1 if the last block ended with a lead

block:
	VMOVDQU64 (SI)(AX*1), Z0
	VPSUBB    Z4, Z0, Z1
	VPCMPUB   $1, Z5, Z1, K1 // leads
	VPCMPB    $1, Z6, Z0, K2 // 0x80 to 0xBF
	VPMOVB2M  Z0, K3
	KMOVQ     K1, BX
	KMOVQ     K2, DX
	KMOVQ     K3, DI
	XORQ      BX, DI
	XORQ      DX, DI
	LEAQ      (R8)(BX*2), R9
	XORQ      DX, R9
	ORQ       R9, DI
	JNZ       done
	SHRQ      $63, BX
	MOVQ      BX, R8
	ADDQ      $64, AX
	CMPQ      AX, CX
	JLE       block

done:
	SUBQ R8, AX
	MOVQ AX, ret+32(FP)
	VZEROUPPER
	RET
