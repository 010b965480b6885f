//go:build !purego

package simd

import "github.com/klauspost/cpuid/v2"

var (
	hasAVX2   = cpuid.CPU.Supports(cpuid.AVX2)
	hasAVX512 = cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ, cpuid.AVX512VL,
		cpuid.AVX512VBMI, cpuid.AVX512VBMI2, cpuid.AVX512VPOPCNTDQ, cpuid.BMI1, cpuid.BMI2)
)

// None of these takes an empty list, and those over words take whole vectors only.

//go:noescape
func spanWide(words []int64) (least, most, differing int64)

//go:noescape
func gapsWide(words []int64, least, most int64) (above, below uint64)

//go:noescape
func changesWide(words []int64, previous *int64) int

//go:noescape
func stepsWide(dst []int64, words *int64)

//go:noescape
func lengthsWide(dst []int64, offsets *uint32)

//go:noescape
func accumulateWide(words []int64)

//go:noescape
func endsWide(dst []uint32, lengths *int64, start int64) (end, seen int64)

//go:noescape
func packWide(dst *byte, words []int64, f *Frame, s *shuffle)

//go:noescape
func packNarrowWide(dst *byte, words []int64, f *Frame, fields uint64)

//go:noescape
func unpackWide(dst []int64, src *byte, f *Frame, s *shuffle)

//go:noescape
func gatherWide(dst []byte, at int, ends []uint32, src []byte, stops *uint32) int

//go:noescape
func plainWide(text []byte, leads Leads) int

//go:noescape
func matchAVX2(out *Matches, data *byte, blocks int, chars *[4]byte)

//go:noescape
func positionsWide(dst *uint32, masks *uint64, blocks int, base uint32) int
