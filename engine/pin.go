package engine

import (
	"errors"
	"maps"
	"slices"

	"github.com/pbxtload/pbxtload/engine/internal/segment"
)

// pin returns the latest catalog, logged transactions included, and holds open the files
// that are needed of it.
//
// A live writer can look like damage: it removes files, and writes a log while we read
// it. So damage is believed only if a second look finds the same. A file that is really
// lost is left for reads of its tables to report.
func (s *Store) pin(needed func(*catalog) []int64) (*catalog, *segment.Files, error) {
	var suspected error
	for {
		c, err := s.current()
		if err != nil {
			return nil, nil, err
		}
		ids, logged := needed(c), c.firstLog != 0 && !s.isWriter()
		if logged {
			ids = c.allFiles()
		}
		files := segment.NewFiles(s.fs, s.dir)
		lost, err := hold(files, ids)
		if err == nil && logged {
			c, err = s.withLogs(c, files)
		}
		if errors.Is(err, errOvertaken) {
			_ = files.Close() // they were only read
			continue
		}
		problem := errors.Join(lost, err)
		confirmed := problem != nil && suspected != nil && problem.Error() == suspected.Error()
		if err == nil && (lost == nil || confirmed) {
			return c, files, nil
		}
		if closeErr := files.Close(); confirmed || closeErr != nil || err != nil && !errors.Is(err, ErrDamaged) {
			return nil, nil, errors.Join(err, closeErr)
		}
		suspected = problem
	}
}

func hold(files *segment.Files, ids []int64) (lost, err error) {
	for _, id := range ids {
		if err := files.Hold(id); errors.Is(err, ErrDamaged) {
			lost = errors.Join(lost, err)
		} else if err != nil {
			return nil, err
		}
	}
	return lost, nil
}

func (c *catalog) allFiles() []int64 { return slices.Sorted(maps.Keys(c.fileSizes)) }
