//go:build !amd64 || purego

package split

func classify(block *[blockBytes]byte, marks *markSet, m *masks) { classifyPortable(block, marks, m) }
