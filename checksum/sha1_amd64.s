//go:build !purego

#include "textflag.h"

// The SHA instructions keep the first word in the top lane, so every register here
// holds its sixteen bytes in reverse.
#define ABCD     X0
#define E0       X1
#define E1       X2
#define W0       X3
#define W1       X4
#define W2       X5
#define W3       X6
#define OLD_ABCD X7
#define OLD_E    X8
#define REVERSE  X9
#define NIBBLE   X10
#define HIGH     X11
#define LOW      X12
#define DIGITS   X13

#define LOAD(offset, w) \
	MOVOU  offset(SI), w; \
	PSHUFB REVERSE, w

// HEX_DIGITS puts the digits of each byte's two halves in HIGH and LOW. It destroys x.
#define HEX_DIGITS(x) \
	MOVO   x, E1;      \
	PSRLW  $4, E1;     \
	PAND   NIBBLE, x;  \
	PAND   NIBBLE, E1; \
	MOVO   DIGITS, LOW;  \
	MOVO   DIGITS, HIGH; \
	PSHUFB x, LOW;     \
	PSHUFB E1, HIGH

// ROUNDS does four rounds of function f over the words w.
#define ROUNDS(f, e, nextE, w) \
	SHA1NEXTE w, e;        \
	MOVO      ABCD, nextE; \
	SHA1RNDS4 $f, e, ABCD

// SCHEDULE turns the oldest of the last sixteen words, a, into the next four.
#define SCHEDULE(a, b, c, d) \
	SHA1MSG1 b, a; \
	PXOR     c, a; \
	SHA1MSG2 d, a

// SIXTEEN does sixteen rounds and prepares the words of the next sixteen.
#define SIXTEEN(f0, f1, f2, f3) \
	ROUNDS(f0, E0, E1, W0); SCHEDULE(W0, W1, W2, W3); \
	ROUNDS(f1, E1, E0, W1); SCHEDULE(W1, W2, W3, W0); \
	ROUNDS(f2, E0, E1, W2); SCHEDULE(W2, W3, W0, W1); \
	ROUNDS(f3, E1, E0, W3); SCHEDULE(W3, W0, W1, W2)

// func linkSHA1(link *[20]byte, data []byte, lengths []int)
// There must be at least one message.
TEXT ·linkSHA1(SB), NOSPLIT, $0-56
	MOVQ   link+0(FP), DI
	MOVQ   data_base+8(FP), SI
	MOVQ   lengths_base+32(FP), BX
	MOVQ   lengths_len+40(FP), CX
	MOVOU  constants<>+0(SB), REVERSE
	MOVOU  constants<>+16(SB), NIBBLE
	MOVOU  constants<>+32(SB), DIGITS
	MOVOU  (DI), ABCD
	PSHUFB REVERSE, ABCD
	MOVL   16(DI), AX
	MOVQ   AX, E0
	PSHUFB REVERSE, E0

message:
	// DX counts the message's blocks.
	MOVQ (BX), DX
	ADDQ $72, DX
	SHRQ $6, DX

	// The first ten words are the hex of the last link, and never touch memory.
	HEX_DIGITS(ABCD)
	MOVO      LOW, W0
	MOVO      LOW, W1
	PUNPCKHBW HIGH, W0
	PUNPCKLBW HIGH, W1
	HEX_DIGITS(E0)
	PUNPCKHBW HIGH, LOW
	LOAD(32, W2)
	PBLENDW   $0xf0, LOW, W2
	MOVOU     constants<>+48(SB), ABCD
	MOVOU     constants<>+64(SB), E0

block:
	LOAD(48, W3)
	PREFETCHT0 1024(SI)
	MOVO       ABCD, OLD_ABCD
	MOVO       E0, OLD_E

	PADDL     W0, E0
	MOVO      ABCD, E1
	SHA1RNDS4 $0, E0, ABCD
	SCHEDULE(W0, W1, W2, W3)
	ROUNDS(0, E1, E0, W1); SCHEDULE(W1, W2, W3, W0)
	ROUNDS(0, E0, E1, W2); SCHEDULE(W2, W3, W0, W1)
	ROUNDS(0, E1, E0, W3); SCHEDULE(W3, W0, W1, W2)
	SIXTEEN(0, 1, 1, 1)
	SIXTEEN(1, 1, 2, 2)
	SIXTEEN(2, 2, 2, 3)
	ROUNDS(3, E0, E1, W0)
	ROUNDS(3, E1, E0, W1)
	ROUNDS(3, E0, E1, W2)
	ROUNDS(3, E1, E0, W3)

	SHA1NEXTE OLD_E, E0
	PADDL     OLD_ABCD, ABCD
	ADDQ      $64, SI
	DECQ      DX
	JZ        linked
	LOAD(0, W0)
	LOAD(16, W1)
	LOAD(32, W2)
	JMP       block

linked:
	ADDQ $8, BX
	DECQ CX
	JNZ  message

	PSHUFB REVERSE, ABCD
	MOVOU  ABCD, (DI)
	PSHUFB REVERSE, E0
	MOVQ   E0, AX
	MOVL   AX, 16(DI)
	RET

// The shuffle that reverses bytes, the mask of low nibbles, the hex digits, and SHA1's
// starting state.
DATA  constants<>+0(SB)/8, $0x08090a0b0c0d0e0f
DATA  constants<>+8(SB)/8, $0x0001020304050607
DATA  constants<>+16(SB)/8, $0x0f0f0f0f0f0f0f0f
DATA  constants<>+24(SB)/8, $0x0f0f0f0f0f0f0f0f
DATA  constants<>+32(SB)/8, $"01234567"
DATA  constants<>+40(SB)/8, $"89abcdef"
DATA  constants<>+48(SB)/8, $0x98badcfe10325476
DATA  constants<>+56(SB)/8, $0x67452301efcdab89
DATA  constants<>+64(SB)/8, $0
DATA  constants<>+72(SB)/8, $0xc3d2e1f000000000
GLOBL constants<>(SB), RODATA|NOPTR, $80
