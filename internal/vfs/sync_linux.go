package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sync leaves out the file's times, which would cost a journal commit on each write of
// the transaction log.
func (f osFile) Sync() error {
	for {
		err := unix.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}
