package crashfs

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/internal/vfs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withFile returns a filesystem whose file "a" durably holds "old".
func withFile() (*FS, vfs.File) {
	f := New()
	file := must(f.Create("a"))
	must(file.WriteAt([]byte("old"), 0))
	must(0, errors.Join(file.Sync(), f.SyncDir(".")))
	return f, file
}

func describe(f *FS) string {
	var files []string
	for _, name := range must(f.List(".")) {
		files = append(files, name+"="+string(must(vfs.ReadFile(f, name))))
	}
	return strings.Join(files, " ")
}

// outcomes returns all that crashes are seen to leave.
func outcomes(f *FS) []string {
	random, seen := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for range 300 {
		seen[describe(f.Crash(random, Survival{Names: 0.5, Data: 0.5}))] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func TestWhatACrashCanLeave(t *testing.T) {
	first, second := strings.Repeat("x", tearBytes), "y"
	failedSync := func(verdict error) func(*FS, vfs.File) {
		return func(f *FS, file vfs.File) {
			must(file.WriteAt([]byte("n"), 0))
			f.SetHook(func(Op) error { return verdict })
			if err := file.Sync(); errors.Is(err, verdict) == errors.Is(verdict, ErrSkip) {
				t.Errorf("the sync gave %v for %v", err, verdict)
			}
			f.SetHook(nil)
		}
	}
	for name, c := range map[string]struct {
		change  func(*FS, vfs.File)
		killed  string
		crashed []string
	}{
		"a write tears": {
			func(_ *FS, file vfs.File) { must(file.WriteAt([]byte(first+second), 0)) }, "a=" + first + second,
			[]string{"a=old", "a=old" + strings.Repeat("\x00", tearBytes-3) + second, "a=" + first, "a=" + first + second},
		},
		"a truncate": {func(_ *FS, file vfs.File) { must(0, file.Truncate(1)) }, "a=o", []string{"a=o", "a=old"}},
		"a remove":   {func(f *FS, _ vfs.File) { must(0, f.Remove("a")) }, "", []string{"", "a=old"}},
		"a create and a rename": {
			func(f *FS, _ vfs.File) { must(f.Create("b")); must(0, f.Rename("b", "a")) }, "a=", []string{"a=", "a=old", "a=old b="},
		},
		"a skipped sync":        {failedSync(ErrSkip), "a=nld", []string{"a=nld", "a=old"}},
		"a failed sync":         {failedSync(ErrIO), "a=nld", []string{"a=old"}},
		"a sync on a full disk": {failedSync(ErrNoSpace), "a=old", []string{"a=old"}},
	} {
		f, file := withFile()
		c.change(f, file)
		if killed := f.Kill(); describe(killed) != c.killed || !slices.Equal(outcomes(killed), c.crashed) {
			t.Errorf("%s: a kill leaves %q, and a crash after it %q", name, describe(killed), outcomes(killed))
		}
	}
}

func TestAFullDiskCutsAWriteShort(t *testing.T) {
	f, file := withFile()
	f.SetHook(func(Op) error { return ErrNoSpace })
	if n, err := file.WriteAt([]byte("1234"), 3); n != 2 || !errors.Is(err, ErrNoSpace) || describe(f.Kill()) != "a=old12" {
		t.Errorf("wrote %d bytes, with %v", n, err)
	}
}

func TestALockEndsWithItsFileOrProcess(t *testing.T) {
	f := New()
	held := must(f.Lock("lock"))
	if _, err := f.Lock("lock"); !errors.Is(err, vfs.ErrLocked) {
		t.Errorf("a second lock gave %v", err)
	}
	must(f.Kill().Lock("lock"))
	must(0, held.Close())
	must(f.Lock("lock"))
}
