package columnar

import (
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/pbxtload/pbxtload/internal/infer"
	"github.com/pbxtload/pbxtload/schema"
)

// nullFolder is how Hive and its heirs name the folder of rows whose key is NULL.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// folder is a key=value folder above a part, whose rows all have that value.
type folder struct{ key, value string }

func foldersOf(slashPath string) []folder {
	var folders []folder
	for name := range strings.SplitSeq(path.Dir(slashPath), "/") {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" {
			folders = append(folders, folder{key: unescape(key), value: unescape(value)})
		}
	}
	return folders
}

// unescape leaves alone a name that was never escaped, such as "100%".
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// folderValue returns the value that the innermost folder gives a column, or nil for NULL.
func (p *part) folderValue(column string) []byte {
	for i := len(p.folders) - 1; i >= 0; i-- {
		if f := p.folders[i]; strings.EqualFold(f.key, column) {
			if f.value == nullFolder {
				return nil
			}
			return append([]byte{}, f.value...)
		}
	}
	return nil
}

// addFolderColumns adds the keys that no file has as a column with values.
func (d *dataset) addFolderColumns() error {
	for _, p := range d.parts {
		for _, f := range p.folders {
			at, err := d.columnFor(p, f.key)
			if err != nil {
				return err
			}
			d.columns[at].fromFolder = d.columns[at].from.Kind == Null
		}
	}
	return nil
}

func (d *dataset) folderType(c column, collation string) schema.Type {
	var profile infer.Profile
	for _, p := range d.parts {
		if text := p.folderValue(c.name); !utf8.Valid(text) {
			return longBlob
		} else if text != nil {
			profile.Add(text)
		}
	}
	return profile.Column(infer.Spelling{}, collation, c.inKey).Type
}

// firstPositions picks the first value for each row of a step.
var firstPositions [stepRows]uint32

// constantReader gives every row one value.
type constantReader struct {
	value schema.Vector
}

// newConstantReader takes the value's text, or nil for NULL.
func newConstantReader(text []byte, c *Converter) (*constantReader, error) {
	r := &constantReader{}
	r.value.Reset(c.InWords)
	if text == nil {
		r.value.AppendNull()
		return r, nil
	}
	return r, c.Append(&r.value, &schema.Vector{Offsets: []uint32{0, uint32(len(text))}, Data: text})
}

func (r *constantReader) Ready(most int) (int, error) { return most, nil }

func (r *constantReader) Read(dst *schema.Vector, rows int) error {
	dst.AppendPicked(&r.value, firstPositions[:rows])
	return nil
}
