package sqldump_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/sqldump"
	"github.com/pbxtload/pbxtload/schema"
)

// A case in testdata is "=== name [flags]", a script, "---" and what is recorded: tables,
// rows after their line, objects and notes; or else "error LINE words of the message".
// "@@ file" lines make the script a folder. ‹hex› stands for bytes that are hard to see.
type testCase struct {
	name, text, want string
	flags            []string
}

var hexBytes = regexp.MustCompile(`‹[0-9a-f]+›`)

func loadCases(t testing.TB) (cases []testCase) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range strings.Split("\n"+string(content), "\n=== ")[1:] {
			title, rest, _ := strings.Cut(block, "\n")
			text, want, _ := strings.Cut(rest, "\n---\n")
			name, flags, _ := strings.Cut(title, " [")
			text = hexBytes.ReplaceAllStringFunc(text, func(escape string) (raw string) {
				if _, err := fmt.Sscanf(escape, "‹%x›", &raw); err != nil {
					t.Fatal(err)
				}
				return raw
			})
			cases = append(cases, testCase{name, text, strings.TrimSpace(want), strings.Fields(strings.TrimSuffix(flags, "]"))})
		}
	}
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	return cases
}

func (c testCase) items() []input.Item {
	if !strings.HasPrefix(c.text, "@@ ") {
		return script(c.text)
	}
	var items []input.Item
	for _, file := range strings.Split("\n"+c.text, "\n@@ ")[1:] {
		name, text, _ := strings.Cut(file, "\n")
		items = append(items, input.Item{Input: input.Bytes(name, []byte(text)), Folder: "export", Path: name})
	}
	return items
}

func (c testCase) run(chunkBytes int) (*recorder, error) {
	r, settings, options := &recorder{}, formats.Settings{ChunkBytes: chunkBytes}, sqldump.Options{}
	for _, flag := range c.flags {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "mariadb":
			options.Dialect = name
		case "strict":
			settings.Strict = true
		case "rejects":
			r.allowRejects = true
		case "only":
			settings.Wanted = func(table schema.Name) bool { return table.Table == value }
		default:
			panic("unknown flag " + flag)
		}
	}
	return r, r.read(c.items(), settings, options)
}

func TestCases(t *testing.T) {
	for _, c := range loadCases(t) {
		t.Run(c.name, func(t *testing.T) {
			for _, chunkBytes := range []int{1 << 16, 1, 7, 100} {
				r, err := c.run(chunkBytes)
				if want, refused := strings.CutPrefix(c.want, "error "); refused {
					line, words, _ := strings.Cut(want, " ")
					var bad *formats.Error
					if !errors.As(err, &bad) || fmt.Sprint(bad.Line) != line || !strings.Contains(bad.Error(), words) {
						t.Fatalf("chunks of %d: got error %v, want %s", chunkBytes, err, want)
					}
				} else if got := r.describe(); err != nil || got != c.want {
					t.Fatalf("chunks of %d: got error %v and\n%s\nwant\n%s", chunkBytes, err, got, c.want)
				}
				if told := fmt.Sprint(err, r.notes, r.objects); strings.Contains(strings.ToLower(told), "hunter2") {
					t.Fatalf("a password is shown: %s", told)
				}
			}
		})
	}
}

var sourceCommand = regexp.MustCompile(`(?i)source|\\\.`)

func FuzzRead(f *testing.F) {
	for i, c := range loadCases(f) {
		f.Add(c.text, uint8(i), i%2 == 0, i%3 == 0)
	}
	f.Fuzz(func(t *testing.T, text string, chunkBytes uint8, mariadb, rejects bool) {
		if sourceCommand.MatchString(text) {
			t.Skip("would look for files")
		}
		c := testCase{text: text}
		if mariadb {
			c.flags = append(c.flags, "mariadb")
		}
		if rejects {
			c.flags = append(c.flags, "rejects")
		}
		whole, wholeErr := c.run(1 << 14)
		parts, partsErr := c.run(int(chunkBytes) + 1)
		var bad *formats.Error
		if wholeErr != nil && !errors.As(wholeErr, &bad) {
			t.Fatalf("bad input gave a %T: %v", wholeErr, wholeErr)
		}
		if fmt.Sprint(wholeErr) != fmt.Sprint(partsErr) {
			t.Fatalf("the error depends on the chunks:\n%v\n%v", wholeErr, partsErr)
		}
		if wholeErr == nil && whole.describe() != parts.describe() {
			t.Fatalf("the rows depend on the chunks:\n%s\n\n%s", whole.describe(), parts.describe())
		}
	})
}
