package engine

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/engine/internal/segment"
	"github.com/pbxtload/pbxtload/engine/internal/tree"
	"github.com/pbxtload/pbxtload/internal/vfs"
	"github.com/pbxtload/pbxtload/schema"
)

// stagingName is the log of an unfinished load's batch commits, a frame for each. No
// reader looks at it, and losing its tail only loses progress.
const stagingName = "STAGING"

// stagedPiece is a Piece once it is written. Its blocks hold Line, then its columns.
type stagedPiece struct {
	Slot       int               `json:"slot"`
	Chunk      int64             `json:"chunk"`
	Part       int               `json:"part,omitempty"`
	Input      string            `json:"input"`
	Numbered   bool              `json:"numbered,omitempty"`
	OnConflict schema.OnConflict `json:"on_conflict,omitempty"`
	Columns    int               `json:"columns"`
	WithNulls  []int             `json:"with_nulls,omitempty"`
	Digest     checksum.Digest   `json:"digest"`
	// Order names the key by which the rows strictly ascend, if they do.
	Order   string       `json:"order,omitempty"`
	LastKey []byte       `json:"last_key,omitempty"`
	Blocks  []tree.Block `json:"blocks"`
}

// batchRecord is one batch commit.
type batchRecord struct {
	Format int `json:"format"`
	// Base is the store's latest commit when the load began. Any later commit, such as
	// the load's own, ends the staging.
	Base       int64           `json:"base"`
	Pieces     []stagedPiece   `json:"pieces"`
	FileSizes  map[int64]int64 `json:"files"`
	Checkpoint []byte          `json:"checkpoint"`
}

// staging is the sum of the sound records.
type staging struct {
	pieces     []stagedPiece
	fileSizes  map[int64]int64
	checkpoint []byte
	logSize    int64
}

// readStaging returns nil if there is no load to resume.
func (s *Store) readStaging() (*staging, error) {
	log, err := vfs.ReadFile(s.fs, s.path(stagingName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	staged := &staging{fileSizes: map[int64]int64{}}
	for {
		var record batchRecord
		payload, size, sound := segment.NextFrame(log[staged.logSize:], 0, staged.logSize)
		sound = sound && json.Unmarshal(payload, &record) == nil
		if !sound || record.Format != formatVersion || record.Base != s.catalog.head().ID {
			break
		}
		staged.pieces, staged.checkpoint = append(staged.pieces, record.Pieces...), record.Checkpoint
		maps.Copy(staged.fileSizes, record.FileSizes)
		staged.logSize += size
	}
	if staged.logSize == 0 {
		return nil, nil
	}
	return s.ifWhole(staged)
}

// ifWhole returns nil for a staging that lacks a file, as a crash while it was being
// discarded can leave it.
func (s *Store) ifWhole(staged *staging) (*staging, error) {
	files := segment.NewFiles(s.fs, s.dir)
	defer files.Close()
	for id, want := range staged.fileSizes {
		size, err := files.Size(id)
		if err != nil && !errors.Is(err, ErrDamaged) {
			return nil, err
		} else if size < want {
			return nil, nil
		}
	}
	return staged, nil
}

// Staged returns the checkpoint of the last batch commit of an unfinished load.
func (s *Store) Staged() (checkpoint []byte, ok bool, err error) {
	if s.lock == nil {
		return nil, false, failure(ErrInvalid, "store %s is not open for writing", s.dir)
	}
	staged, err := s.readStaging()
	if staged == nil {
		return nil, false, err
	}
	return staged.checkpoint, true, nil
}

// dropStaging forgets the batch commits. The next sweep removes their files.
func (s *Store) dropStaging() error {
	err := s.fs.Remove(s.path(stagingName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// cutBack reopens a file without what followed its last commit.
func (s *Store) cutBack(name string, size int64) (vfs.File, error) {
	file, err := s.fs.Reopen(s.path(name))
	if err != nil {
		return nil, err
	}
	if err = file.Truncate(size); err == nil {
		err = file.Sync()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// stagingLog appends batch records.
type stagingLog struct {
	store *Store
	file  vfs.File
	size  int64
	// fileSizes are those that earlier records gave.
	fileSizes map[int64]int64
}

func (l *stagingLog) append(record batchRecord) error {
	maps.DeleteFunc(record.FileSizes, func(id, size int64) bool { return l.fileSizes[id] == size })
	maps.Copy(l.fileSizes, record.FileSizes)
	payload, err := json.Marshal(record)
	if err != nil {
		return err
	}
	isNew := l.file == nil
	if isNew {
		if l.file, err = l.store.fs.Create(l.store.path(stagingName)); err != nil {
			return err
		}
	}
	frame := segment.AppendFrame(nil, func(dst []byte) []byte { return append(dst, payload...) })
	segment.Place(nil, frame, 0, l.size)
	if _, err := l.file.WriteAt(frame, l.size); err != nil {
		return err
	}
	l.size += int64(len(frame))
	if err := l.file.Sync(); err != nil || !isNew {
		return err
	}
	return l.store.fs.SyncDir(l.store.dir)
}

func (l *stagingLog) close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
