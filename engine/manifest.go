package engine

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"syscall"

	"github.com/pbxtload/pbxtload/engine/internal/segment"
	"github.com/pbxtload/pbxtload/internal/vfs"
	"github.com/pbxtload/pbxtload/schema"
)

const (
	manifestName  = "MANIFEST"
	manifestMagic = "pbxtload"
	// formatVersion goes up with any change that an older program must not ignore.
	formatVersion = 1
	tempSuffix    = ".tmp"
)

// manifest is a catalog as it is written: each table and object once, however many
// commits share it.
type manifest struct {
	Revision  int64            `json:"revision"`
	FirstLog  int64            `json:"first_log,omitempty"`
	NextFile  int64            `json:"next_file"`
	Retention Retention        `json:"retention"`
	FileSizes map[int64]int64  `json:"files"`
	Tables    []*tableState    `json:"tables"`
	Objects   []manifestObject `json:"objects"`
	Commits   []manifestCommit `json:"commits"`
}

// manifestObject holds the SQL as bytes, since a JSON string would change what is not UTF-8.
type manifestObject struct {
	schema.Object
	SQL []byte `json:"sql"`
}

type manifestCommit struct {
	Commit  Commit `json:"commit"`
	Tables  []int  `json:"tables"`
	Objects []int  `json:"objects"`
}

// pool numbers distinct pointers in the order of their first use.
type pool[T any] struct {
	items   []*T
	numbers map[*T]int
}

func (p *pool[T]) number(items []*T) []int {
	if p.numbers == nil {
		p.numbers = map[*T]int{}
	}
	numbers := make([]int, len(items))
	for i, item := range items {
		if _, known := p.numbers[item]; !known {
			p.numbers[item], p.items = len(p.items), append(p.items, item)
		}
		numbers[i] = p.numbers[item]
	}
	return numbers
}

func pick[T any](items []*T, numbers []int) (picked []*T, ok bool) {
	for _, n := range numbers {
		if n < 0 || n >= len(items) || items[n] == nil {
			return nil, false
		}
		picked = append(picked, items[n])
	}
	return picked, true
}

func encodeManifest(c *catalog) ([]byte, error) {
	m := manifest{Revision: c.revision, FirstLog: c.firstLog, NextFile: c.nextFile, Retention: c.retention, FileSizes: c.fileSizes}
	var tables pool[tableState]
	var objects pool[schema.Object]
	for _, v := range c.versions {
		m.Commits = append(m.Commits, manifestCommit{v.Commit, tables.number(v.tables), objects.number(v.objects)})
	}
	m.Tables = tables.items
	for _, object := range objects.items {
		m.Objects = append(m.Objects, manifestObject{*object, []byte(object.SQL)})
	}
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	content := append(binary.LittleEndian.AppendUint32([]byte(manifestMagic), formatVersion), body...)
	return binary.LittleEndian.AppendUint32(content, crc32.ChecksumIEEE(content)), nil
}

func damagedManifest(reason string) error { return &segment.Damage{File: manifestName, Reason: reason} }

func decodeManifest(content []byte) (*catalog, error) {
	const bodyStart = len(manifestMagic) + 4
	end := len(content) - crc32.Size
	if end < bodyStart || crc32.ChecksumIEEE(content[:end]) != binary.LittleEndian.Uint32(content[end:]) {
		return nil, damagedManifest("wrong checksum")
	}
	if format := binary.LittleEndian.Uint32(content[len(manifestMagic):]); format > formatVersion {
		return nil, failure(ErrNewerFormat, "%v: it has format %d, and this one reads up to %d", ErrNewerFormat, format, formatVersion)
	}
	m := manifest{FileSizes: map[int64]int64{}}
	if err := json.Unmarshal(content[bodyStart:end], &m); err != nil || len(m.Commits) == 0 {
		return nil, damagedManifest("malformed content")
	}
	objects := make([]*schema.Object, len(m.Objects))
	for i := range m.Objects {
		objects[i] = &m.Objects[i].Object
		objects[i].SQL = string(m.Objects[i].SQL)
	}
	c := &catalog{revision: m.Revision, firstLog: m.FirstLog, nextFile: m.NextFile, retention: m.Retention, fileSizes: m.FileSizes}
	c.checksum = binary.LittleEndian.Uint32(content[end:])
	for _, commit := range m.Commits {
		tables, tablesFound := pick(m.Tables, commit.Tables)
		kept, objectsFound := pick(objects, commit.Objects)
		if !tablesFound || !objectsFound {
			return nil, damagedManifest("a commit names what is not there")
		}
		c.versions = append(c.versions, version{commit.Commit, tables, kept})
	}
	return c, nil
}

func (s *Store) readManifest() (*catalog, error) {
	content, err := vfs.ReadFile(s.fs, s.path(manifestName))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		if names, _ := s.fs.List(s.dir); slices.ContainsFunc(names, isSegment) && !slices.Contains(names, manifestName) {
			return nil, damagedManifest("the file is missing")
		}
		return nil, failure(ErrNoStore, "there is no store at %s", s.dir)
	} else if err != nil {
		return nil, err
	}
	return decodeManifest(content)
}

func isSegment(name string) bool {
	_, ok := segment.ParseFileName(name)
	return ok
}

// install makes a catalog the store's state by one rename, so the manifest is never
// torn and any wrong byte in it is damage. Its files must be durable already.
func (s *Store) install(c *catalog) error {
	c.revision, c.nextFile = c.revision+1, s.nextFile.Load()
	c.forgetUnusedFiles()
	content, err := encodeManifest(c)
	if err != nil {
		return err
	}
	draft := s.path(manifestName + tempSuffix)
	if err := writeDurably(s.fs, draft, content); err != nil {
		return err
	}
	if err = s.fs.Rename(draft, s.path(manifestName)); err == nil {
		err = s.fs.SyncDir(s.dir)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.broken = fmt.Errorf("the commit may or may not have been made: %w", err)
		return s.broken
	}
	s.catalog = c
	return nil
}

func writeDurably(fs vfs.FS, path string, content []byte) error {
	file, err := fs.Create(path)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(content, 0); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
