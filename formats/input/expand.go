// Package input turns the arguments of a load into streams of content. It walks
// folders, globs and zip archives, undoes compression and tells formats apart.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pbxtload/pbxtload/formats"
)

// Item is one input and where it was found.
type Item struct {
	Input formats.Input
	// Folder is the folder or zip archive that was asked for, if the input lies in one.
	Folder string
	// Path is the slash path below Folder, else the base name, with no compression suffix.
	Path string
}

// Set is the inputs of one load, in order.
type Set struct {
	Items []Item

	contents []*content // of Items
	archives []*content
}

// Expand finds the inputs that args name: files, named pipes, folders, globs, zip
// archives, and "-" for stdin. If one names nothing, the error wraps fs.ErrNotExist.
func Expand(args []string, stdin io.Reader) (*Set, error) {
	set := &Set{}
	for i, arg := range args {
		before := len(set.Items)
		var err error
		switch {
		case arg != "-":
			err = set.addArgument(arg)
		case stdin == nil || slices.Contains(args[:i], arg):
			err = &formats.Error{Input: stdinName, Reason: "it can be read only once"}
		default:
			err = set.add(newContent(stdinName, streamOrigin(stdin)), "", "stdin", 0)
		}
		if err == nil && len(set.Items) == before {
			err = fmt.Errorf("%s: nothing to load there: %w", arg, fs.ErrNotExist)
		}
		if err != nil {
			return nil, errors.Join(err, set.Close())
		}
	}
	return set, nil
}

// Close releases pipes and temporary files. Readers that are open must be closed too.
func (s *Set) Close() error {
	var err error
	for _, c := range slices.Concat(s.contents, s.archives) {
		err = errors.Join(err, c.close())
	}
	return err
}

// Progress returns the bytes read so far and in all, before decompression. The total
// is 0 if a pipe makes it unknown. An input that is opened again counts from its start.
func (s *Set) Progress() (read, total int64) {
	known := true
	for _, c := range s.contents {
		done, size := c.progress.Load(), c.origin.size()
		if size == unknownSize {
			known = false
		} else {
			done = min(done, size)
		}
		read, total = read+done, total+size
	}
	if !known {
		return read, 0
	}
	return read, total
}

// addArgument takes arg as a path if there is one, since a name may hold * or [.
func (s *Set) addArgument(arg string) error {
	if _, err := os.Lstat(arg); err == nil || !strings.ContainsAny(arg, "*?[") {
		return s.addPath(arg, "", "", nil)
	}
	matches, err := filepath.Glob(arg)
	if err != nil {
		return fmt.Errorf("%s: %w: %w", arg, err, fs.ErrNotExist)
	}
	wantsHidden := isLeftOut(filepath.Base(arg))
	for _, match := range matches {
		if isLeftOut(filepath.Base(match)) && !wantsHidden {
			continue
		}
		if err := s.addPath(match, "", "", nil); err != nil {
			return err
		}
	}
	return nil
}

// addPath adds the file or folder at name, which is at the slash path below in
// folder. parents are the folders on the way there.
func (s *Set) addPath(name, folder, below string, parents []fs.FileInfo) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		if folder == "" {
			below = filepath.Base(name)
		}
		return s.add(newContent(name, fileOrigin(name, info)), folder, below, 0)
	}
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		return &formats.Error{Input: name, Reason: "this link leads back to a folder that holds it"}
	}
	if folder == "" {
		folder = name
	}
	return s.addFolder(name, folder, below, append(parents, info))
}

func (s *Set) addFolder(name, folder, below string, parents []fs.FileInfo) error {
	entries, err := os.ReadDir(name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == "_delta_log" {
			return &formats.Error{
				Input: name, Reason: "this is a Delta Lake table, whose files may hold deleted rows",
				Hint: "export it as plain Parquet, or name the files",
			}
		}
		if isLeftOut(entry.Name()) {
			continue
		}
		if err := s.addPath(filepath.Join(name, entry.Name()), folder, path.Join(below, entry.Name()), parents); err != nil {
			return err
		}
	}
	return nil
}

// add makes c an item or, if it is a zip archive, each of its members.
func (s *Set) add(c *content, folder, below string, depth int) error {
	head, err := c.head(len(zipMagic))
	if err != nil && !isBadInput(err) { // a reader will report bad input, with its line
		return errors.Join(err, c.close())
	}
	if isZip(head) {
		s.archives = append(s.archives, c)
		if folder == "" {
			folder, below = c.name, ""
		}
		return s.addMembers(c, folder, below, depth)
	}
	s.contents = append(s.contents, c)
	s.Items = append(s.Items, Item{Input: c, Folder: folder, Path: trimCompression(below)})
	return nil
}

// isLeftOut reports whether a name is hidden, or a marker that tools leave beside data.
// A leading underscore is not enough: tables have such names too.
func isLeftOut(name string) bool {
	switch name {
	case "_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_spark_metadata",
		"__MACOSX", "Thumbs.db", "desktop.ini":
		return true
	}
	for _, marker := range []string{"_started_", "_committed_"} {
		if strings.HasPrefix(name, marker) && path.Ext(name) == "" {
			return true
		}
	}
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".crc") || strings.HasSuffix(name, "_$folder$")
}

func isBadInput(err error) bool {
	var bad *formats.Error
	return errors.As(err, &bad)
}
