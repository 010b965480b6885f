package main

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages for the next so many bytes of heap, since faults and
// TLB misses on small ones slow a sort down. Go has no setting for it, so this marks
// a block that is never touched and gives it back to the allocator.
func preferHugePages(size int64) {
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // only a hint
	runtime.GC()
}
