//go:build !purego

package split

import "golang.org/x/sys/cpu"

func classify(block *[blockBytes]byte, marks *markSet, m *masks) {
	if cpu.X86.HasAVX2 {
		classifyAVX2(block, marks, m)
	} else {
		classifyPortable(block, marks, m)
	}
}

//go:noescape
func classifyAVX2(block *[blockBytes]byte, marks *markSet, m *masks)
