//go:build !purego

package checksum

import "github.com/klauspost/cpuid/v2"

//go:noescape
func linkSHA1(link *[20]byte, data []byte, lengths []int)

// fastSHA1 returns the assembly for chain.linkMany, if this processor can run it.
func fastSHA1() func(link *[20]byte, data []byte, lengths []int) {
	if cpuid.CPU.Supports(cpuid.SHA, cpuid.SSSE3, cpuid.SSE4) {
		return linkSHA1
	}
	return nil
}
