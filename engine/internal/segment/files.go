package segment

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pbxtload/pbxtload/internal/vfs"
)

// Files reads frames from a store's folder, and holds open each file that it has
// used. An open file outlives its removal, which is how a reader keeps its snapshot.
type Files struct {
	fs  vfs.FS
	dir string

	mu   sync.RWMutex
	open map[int64]vfs.File // nil once closed
}

// NewFiles opens nothing yet.
func NewFiles(fs vfs.FS, dir string) *Files {
	return &Files{fs: fs, dir: dir, open: map[int64]vfs.File{}}
}

func (f *Files) path(id int64) string { return filepath.Join(f.dir, FileName(id)) }

// Hold opens a file now.
func (f *Files) Hold(id int64) error {
	_, err := f.file(id)
	return err
}

func (f *Files) file(id int64) (vfs.File, error) {
	f.mu.RLock()
	file := f.open[id]
	f.mu.RUnlock()
	if file != nil {
		return file, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil {
		return nil, fs.ErrClosed
	}
	if file := f.open[id]; file != nil {
		return file, nil
	}
	file, err := f.fs.Open(f.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Ref{File: id}.Damaged("the file is missing")
	} else if err != nil {
		return nil, err
	}
	f.open[id] = file
	return file, nil
}

// Size returns the length of a file.
func (f *Files) Size(id int64) (int64, error) {
	file, err := f.file(id)
	if err != nil {
		return 0, err
	}
	return file.Size()
}

// Read checks a frame and returns its payload, which lies in *buffer.
func (f *Files) Read(ref Ref, buffer *[]byte) ([]byte, error) {
	if err := f.fill(ref, buffer); err != nil {
		return nil, err
	}
	payload, size, ok := NextFrame(*buffer, ref.File, ref.Offset)
	if !ok || size != ref.Size {
		return nil, ref.Damaged("wrong checksum")
	}
	return payload, nil
}

func (f *Files) fill(ref Ref, buffer *[]byte) error {
	file, err := f.file(ref.File)
	if err != nil {
		return err
	}
	*buffer = slices.Grow((*buffer)[:0], int(ref.Size))[:ref.Size]
	n, err := file.ReadAt(*buffer, ref.Offset)
	if n == len(*buffer) {
		return nil
	} else if errors.Is(err, io.EOF) {
		return ref.Damaged("the file is cut short")
	}
	return err
}

// Verify checks every byte of a file that should have the given size.
func (f *Files) Verify(ctx context.Context, id, size int64) error {
	var buffer []byte
	for ref := (Ref{File: id}); ref.Offset < size; ref.Offset += ref.Size {
		if err := ctx.Err(); err != nil {
			return err
		}
		ref.Size = headerBytes
		if err := f.fill(ref, &buffer); err != nil {
			return err
		}
		if ref.Size = sizeOf(buffer); ref.Size > size-ref.Offset {
			return ref.Damaged("a frame runs past the end of the file")
		}
		if _, err := f.Read(ref, &buffer); err != nil {
			return err
		}
	}
	found, err := f.Size(id)
	if err == nil && found != size {
		return Ref{File: id, Offset: size}.Damaged("bytes follow the last frame")
	}
	return err
}

// Close closes the files. Reads fail from then on.
func (f *Files) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var err error
	for _, file := range f.open {
		err = errors.Join(err, file.Close())
	}
	f.open = nil
	return err
}
