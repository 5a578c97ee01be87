//go:build !purego

#include "textflag.h"

// FIND adds to AX the bits of the 16 bytes at an offset. SSE2 is on every amd64.
#define FIND(offset) \
	MOVOU    offset(SI), X1; \
	PCMPEQB  X0, X1;         \
	PMOVMSKB X1, DX;         \
	SHLQ     $offset, DX;    \
	ORQ      DX, AX

// func findByte(block *[64]byte, c byte) uint64
TEXT ·findByte(SB), NOSPLIT, $0-24
	MOVQ    block+0(FP), SI
	MOVBLZX c+8(FP), AX
	IMULL   $0x01010101, AX
	MOVQ    AX, X0
	PSHUFL  $0, X0, X0
	XORL    AX, AX
	FIND(0)
	FIND(16)
	FIND(32)
	FIND(48)
	MOVQ    AX, ret+16(FP)
	RET
