package wal

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pbxtload/pbxtload/engine/internal/segment"
	"github.com/pbxtload/pbxtload/internal/vfs"
)

func TestATornTailIsToldFromDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName(7))
	file, err := vfs.OS.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	w := NewWriter(7, file)
	defer w.Close()
	w.Append([]byte("one"))
	err = w.Wait(w.Append([]byte("two")))
	firstFrame := w.size
	if err := errors.Join(err, w.Wait(w.Append([]byte("three")))); err != nil {
		t.Fatal(err)
	}
	content, err := vfs.ReadFile(vfs.OS, path)
	if records, readErr := Records(7, content, false); errors.Join(err, readErr) != nil || len(records) != 3 || string(records[1]) != "two" {
		t.Fatalf("got %q, %v, %v", records, err, readErr)
	}
	for offset := range w.size {
		flipped := slices.Clone(content[:w.size+20])
		flipped[offset] ^= 0x10
		records, err := Records(7, flipped, true)
		if torn := offset >= firstFrame; torn && (err != nil || len(records) != 2) || !torn && !errors.Is(err, segment.ErrDamaged) {
			t.Errorf("offset %d: got %q, %v", offset, records, err)
		}
		if _, err := Records(7, flipped, false); !errors.Is(err, segment.ErrDamaged) {
			t.Errorf("offset %d of an older log: got %v", offset, err)
		}
	}
}
