package csv

import "golang.org/x/sys/cpu"

// match is matchPortable at the speed of the processor.
func match(out []matches, data []byte, chars *[4]byte) {
	if !cpu.X86.HasAVX2 || len(out) == 0 {
		matchPortable(out, data, chars)
		return
	}
	_ = data[len(out)*blockBytes-1]
	matchAVX2(&out[0], &data[0], len(out), chars)
}

//go:noescape
func matchAVX2(out *matches, data *byte, blocks int, chars *[4]byte)
