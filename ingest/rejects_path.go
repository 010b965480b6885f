package ingest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/pbxtload/pbxtload/ingest/internal/rejects"
)

// rejectsSuffix matches what rejectsPath puts after the stem.
var rejectsSuffix = regexp.MustCompile(`\.rejects(-\d+)?\.jsonl$`)

// rejectsStem is how the paths of the target's rejects files start.
func (l *load) rejectsStem() string {
	if l.server != nil {
		return "pbxtload"
	}
	if store, err := filepath.Abs(l.Into); err == nil {
		return store
	}
	return l.Into
}

// isOwnRejects reports whether this load, or an earlier one into its target, writes rejects to the file.
func (l *load) isOwnRejects(name string) bool {
	suffix := rejectsSuffix.FindString(name)
	return sameFile(name, l.Rejects) || suffix != "" && sameFile(name, l.rejectsStem()+suffix)
}

// rejectsPath never chooses a file that exists, which may hold the rejects of an earlier night.
func (l *load) rejectsPath() string {
	if l.Rejects != "" || l.MaxRejects == 0 {
		return l.Rejects
	}
	store := l.rejectsStem()
	path := store + ".rejects.jsonl"
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = fmt.Sprintf("%s.rejects-%d.jsonl", store, n)
	}
}

// checkRejectsPath lets the rejects overwrite nothing but older rejects that are not being loaded.
func (l *load) checkRejectsPath() error {
	if info, err := os.Stat(l.Rejects); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // there is nothing to lose; opening it will report any fault
	}
	if slices.ContainsFunc(l.inputs, func(in *hashedInput) bool {
		_, err := os.Stat(in.Name())
		return sameFile(in.Name(), l.Rejects) || in.format == rejectsFormat && (err != nil || !in.Rereadable())
	}) {
		return invalid("--rejects %s would overwrite what may be an input; name a new file", l.Rejects)
	}
	file, err := os.Open(l.Rejects)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, headBytes))
	if err == nil && !rejects.Recognize(head) {
		return invalid("--rejects %s would overwrite a file that holds no rejects; name a new file", l.Rejects)
	}
	return err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
