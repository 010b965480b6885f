package checksum

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/schema"
)

var someSHA1, someMD5 = strings.Repeat("a1", 20), strings.Repeat("b2", 16)

func TestLinesReadBack(t *testing.T) {
	want := []Expected{
		{Name: schema.Name{Database: "main", Table: `a\b "c"`}, Rows: 3, Chain: someSHA1},
		{Name: schema.Name{Database: "#db", Table: "tab\there\x1b"}},
		{Name: schema.Name{Database: "d", Table: "t"}, Rows: 1, Chain: someMD5,
			Recipe: Recipe{Columns: []string{"a,b", "c`d"}, OrderBy: []string{"e DESC"}, Algorithm: MD5}},
	}
	text := "\xef\xbb\xbfdatabase\ttable\trows\tsha1\r\n# a comment\r\n"
	for _, e := range want {
		text += e.Line() + "\r\n\r\n"
	}
	if got, err := ReadExpected("f", strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

var suiteScript = `USE zoo;
INSERT INTO wanted VALUES ('pens', 2, '` + someSHA1 + `', # 'an old sum',
  '` + someMD5 + `');
SET @sum= '';
INSERT INTO sink SELECT @sum := md5(CONCAT_WS('#',@sum, size,` + "`id`" + `)) FROM pens order by size DESC, id ASC;
INSERT INTO seen VALUES ('pens', (SELECT COUNT(*) FROM pens), @sum, @sum);`

func TestAScriptGivesRecipesAndSums(t *testing.T) {
	got, err := ReadExpected("f", strings.NewReader(suiteScript))
	want := []Expected{{Name: schema.Name{Table: "pens"}, Rows: 2, Chain: someMD5, used: "zoo",
		Recipe: Recipe{Columns: []string{"size", "id"}, OrderBy: []string{"size DESC", "id"}, Algorithm: MD5}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	a, b, zoo := schema.Name{Database: "a", Table: "pens"}, schema.Name{Database: "b", Table: "pens"}, schema.Name{Database: "zoo", Table: "pens"}
	if name, ok := got[0].Find([]schema.Name{a, zoo}); !ok || name != zoo {
		t.Errorf("found %v", name)
	}
	if name, ok := got[0].Find([]schema.Name{a}); !ok || name != a {
		t.Errorf("found %v", name)
	}
	if _, ok := got[0].Find([]schema.Name{a, b}); ok {
		t.Error("guessed between two databases")
	}
}

func TestWhatCannotBeFollowedIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "names no table",
		"main\tt\tmany\t" + someSHA1: "line 1",
		"main\tt\t1\tabc":            "no SHA1",
		strings.Replace(suiteScript, "pens order", "pens WHERE id > 1 order", 1):      "line 5: a chain can only have FROM",
		strings.Replace(suiteScript, " size,", " UPPER(size),", 1):                    "plain columns",
		strings.Replace(suiteScript, "@sum= ''", "@sum= 'x'", 1):                      "not set to ''",
		strings.Replace(suiteScript, "FROM pens order", "FROM cages order", 1):        "no expected values",
		strings.Replace(suiteScript, "wanted VALUES", "w VALUES ('more', 0, ''),", 1): "computes no chain",
	} {
		if _, err := ReadExpected("f", strings.NewReader(text)); !errors.Is(err, ErrBadExpected) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
