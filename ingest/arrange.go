package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/sqldump"
	"github.com/pbxtload/pbxtload/ingest/internal/rejects"
	"github.com/pbxtload/pbxtload/schema"
)

// rejectsFormat is a rejects file that is loaded again.
const rejectsFormat input.Format = "rejects"

var (
	// partName is the stem of a file that a tool wrote as one of many for a table.
	partName = regexp.MustCompile(`^(?i:part[-_.]?\d.*|(data|chunk|shard)[-_.]\d+|[\d_]+|[0-9a-f-]{32,}([-_.].*)?)$`)
	// document is a file that lies beside data without being any.
	document = regexp.MustCompile(`^(?i:(readme|license|licence|copying|changelog|notice)(\.txt)?|(sha\d+|md5)sums(\.txt)?|.*\.(md|rst|pdf|sha\d+|md5|sh|py))$`)
)

// group is the inputs of one table or, if table is zero, one part that names its own tables.
type group struct {
	table schema.Name
	// declared is the table's definition in the schema file.
	declared *schema.Table
	parts    []part
}

// part is what one formats.Source reads.
type part struct {
	format input.Format
	items  []input.Item
	// export is set for a mydumper or --tab folder, whose file names have a meaning.
	export bool
}

func (g *group) namesItsTables() bool { return g.table == schema.Name{} }

func (p *part) name() string { return p.items[0].Input.Name() }

// isColumnar reports whether one reader takes all the files of a table, with their partitions.
func isColumnar(format input.Format) bool { return format == input.Parquet || format == input.Arrow }

// arrange sorts the inputs into groups.
func (l *load) arrange() error {
	for items := l.set.Items; len(items) > 0; {
		end := slices.IndexFunc(items, func(item input.Item) bool { return item.Folder != items[0].Folder })
		if end < 0 {
			end = len(items)
		}
		if err := l.arrangeFolder(items[:end]); err != nil {
			return err
		}
		items = items[end:]
	}
	l.warnOfRepeats()
	if len(l.groups) == 0 {
		return &formats.Error{Input: strings.Join(l.Inputs, ", "), Reason: "there is nothing to load"}
	}
	if l.Table != "" && !slices.ContainsFunc(l.groups, func(g group) bool { return !g.namesItsTables() }) {
		return invalid("--table does not apply to inputs that name their own tables (--only picks some of those)")
	}
	return nil
}

// warnOfRepeats names the files that several arguments or links lead to.
func (l *load) warnOfRepeats() {
	seen := map[string]bool{}
	for _, in := range l.inputs {
		name := in.Name()
		if absolute, err := filepath.Abs(name); err == nil {
			name = absolute
		}
		if target, err := filepath.EvalSymlinks(name); err == nil {
			name = target
		}
		if seen[name] {
			l.warnings.Add(0, "file loaded again", &formats.Error{
				Input: in.Name(), Reason: "the inputs hold this file more than once, and it is loaded each time",
			})
		}
		seen[name] = true
	}
}

// arrangeFolder takes the items of one folder, or neighbours that are in none.
func (l *load) arrangeFolder(items []input.Item) error {
	paths := map[string]bool{}
	for _, item := range items {
		paths[item.Path] = true
	}
	items = slices.DeleteFunc(slices.Clone(items), func(item input.Item) bool { return l.passOver(item, paths) })
	exports := l.findExports(items)
	for _, item := range items {
		hashed, err := newHashedInput(item.Input)
		if err != nil {
			return err
		}
		l.inputs, l.piped = append(l.inputs, hashed), l.piped || !hashed.Rereadable()
		item.Input = hashed
		if export := exports[path.Dir(item.Path)]; export != nil {
			if export[0].items = append(export[0].items, item); len(export[0].items) == 1 {
				l.groups = append(l.groups, group{parts: export})
			}
			continue
		}
		if hashed.format, err = l.formatOf(hashed.Input); err != nil {
			return err
		}
		if err := l.add(item, hashed.format); err != nil {
			return err
		}
	}
	return nil
}

// findExports returns one part, still empty, for each directory that mydumper or --tab wrote.
func (l *load) findExports(items []input.Item) map[string][]part {
	siblings := map[string][]input.Item{}
	for _, item := range items {
		siblings[path.Dir(item.Path)] = append(siblings[path.Dir(item.Path)], item)
	}
	exports := map[string][]part{}
	for directory, files := range siblings {
		if (l.Format == "" || l.Format == input.SQL) && sqldump.Claims(files) {
			exports[directory] = []part{{format: input.SQL, export: true}}
		}
	}
	return exports
}

// passOver warns of a file that was found in a folder and is plainly not meant as data.
// paths are those of all files in that folder.
func (l *load) passOver(item input.Item, paths map[string]bool) bool {
	name := item.Input.Name()
	stem, isText := strings.CutSuffix(item.Path, ".txt")
	isTabData := isText && paths[stem+".sql"]
	var reason string
	switch {
	case item.Folder == "":
		return false
	case document.MatchString(path.Base(item.Path)) && !isTabData:
		reason = "its name is not that of a data file"
	case sameFile(name, l.Schema), sameFile(name, l.Expect):
		reason = "it is the file of --schema or --expect"
	case l.isOwnRejects(name):
		reason = "it holds rejected rows (name the file itself to load them)"
	case sameFile(filepath.Dir(name), l.Into) && !sameFile(item.Folder, l.Into):
		reason = "it is part of the store"
	default:
		return false
	}
	l.warnings.Add(0, "file passed over", &formats.Error{Input: name, Reason: reason})
	return true
}

func (l *load) formatOf(in formats.Input) (input.Format, error) {
	head, err := input.Head(in, headBytes)
	if _, bad := errors.AsType[*formats.Error](err); err != nil && (!bad || len(head) == 0) {
		return "", err
	}
	switch {
	case len(head) < headBytes && len(bytes.Trim(head, "\uFEFF \t\r\n")) == 0:
		return "", &formats.Error{Input: in.Name(), Reason: "the input is empty"}
	case l.Format != "":
		return l.Format, nil
	case rejects.Recognize(head):
		return rejectsFormat, nil
	}
	return input.Sniff(in)
}

func (l *load) add(item input.Item, format input.Format) error {
	g := group{parts: []part{{format: format, items: []input.Item{item}}}}
	if format != input.SQL && format != rejectsFormat {
		var err error
		if g.table, g.declared, err = l.tableFor(item); err != nil {
			return err
		}
		if !isColumnar(format) && strings.Contains(path.Dir(item.Path), "=") {
			l.warnings.Add(0, "partition folder not loaded", &formats.Error{
				Input: item.Input.Name(), Reason: "key=value folders become columns only for Parquet and Arrow",
			})
		}
	}
	for i := range slices.Backward(l.groups) {
		if earlier := &l.groups[i]; earlier.table == g.table && earlier.takes(g.parts[0]) {
			return nil
		}
		if g.namesItsTables() || l.groups[i].namesItsTables() {
			break // a script may define or drop the table, so nothing moves past one
		}
	}
	l.groups = append(l.groups, g)
	return nil
}

// takes adds a part of one item to the group, if it belongs there.
func (g *group) takes(next part) bool {
	last := &g.parts[len(g.parts)-1]
	switch {
	case last.format == next.format && !last.export && (next.format == input.SQL || isColumnar(next.format)):
		last.items = append(last.items, next.items...)
	case !g.namesItsTables():
		g.parts = append(g.parts, next)
	default:
		return false
	}
	return true
}

// tableFor names the table of an input that names none, and finds it in the schema file.
func (l *load) tableFor(item input.Item) (schema.Name, *schema.Table, error) {
	name := schema.Name{Database: l.database(), Table: cmp.Or(l.Table, stemOf(item))}
	if l.Schema == "" {
		return name, nil, nil
	}
	declared := l.findDeclared(name.Table)
	if declared == nil {
		return name, nil, invalid("%s: %s does not define exactly one table %q (rename the file, or use --table)", item.Input.Name(), l.Schema, name.Table)
	}
	name = l.placed(declared.Name)
	if len(l.declared) == 1 {
		name.Table = cmp.Or(l.Table, name.Table)
	}
	return name, declared, nil
}

func (l *load) findDeclared(stem string) *schema.Table {
	if len(l.declared) == 1 {
		return l.declared[0]
	}
	found := l.declaredAs[stem]
	if len(found) != 1 {
		found = slices.DeleteFunc(slices.Clone(l.declared), func(t *schema.Table) bool {
			return !strings.EqualFold(t.Name.Table, stem) && t.Name.String() != stem
		})
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// stemOf returns the name of a file without its suffix or, for one of the many parts of
// a table, the name of the folder that holds them.
func stemOf(item input.Item) string {
	folder, file := path.Split(item.Path)
	stem := withoutSuffix(file)
	isPart, inPartition, top := partName.MatchString(stem), strings.Contains(folder, "="), item.Folder
	if top == "" && isPart && inPartition {
		top = filepath.Dir(item.Input.Name())
	}
	if top == "" || !isPart && !inPartition {
		return stem
	}
	top, _ = filepath.Abs(top)
	for _, name := range slices.Backward(strings.Split(filepath.ToSlash(top)+"/"+folder, "/")) {
		if name != "" && !strings.Contains(name, "=") {
			return withoutSuffix(name)
		}
	}
	return stem
}

func withoutSuffix(name string) string {
	stem := strings.TrimSuffix(name, path.Ext(name))
	switch path.Ext(stem) { // Parquet writers name the codec before the format
	case ".snappy", ".zstd", ".gz", ".gzip", ".lz4", ".br":
		stem = strings.TrimSuffix(stem, path.Ext(stem))
	}
	return cmp.Or(stem, name)
}
