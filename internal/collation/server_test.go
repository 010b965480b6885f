package collation

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/internal/testserver"
)

func TestAgainstMariaDB(t *testing.T) {
	server := testserver.MariaDB(t)
	server.Run(t, "CREATE DATABASE IF NOT EXISTS main")
	query := func(t *testing.T, script string) (rows [][]string) {
		t.Helper()
		for line := range strings.Lines(server.Run(t, "USE main; SET sql_mode = ''; "+script)) {
			rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		}
		return rows
	}
	t.Run("charsets", func(t *testing.T) {
		for _, row := range query(t, "SELECT character_set_name, default_collate_name, maxlen FROM information_schema.character_sets") {
			set := mustCharset(t, row[0])
			name, err := Default(row[0], true)
			if err != nil || name != row[1] || strconv.Itoa(set.MaxBytes()) != row[2] {
				t.Errorf("%v: got %s and %d bytes, %v", row, name, set.MaxBytes(), err)
			}
			if !set.IsBinary() && set.name != "ucs2" && !strings.HasPrefix(set.name, "utf") {
				checkDecoding(t, set, query)
			}
		}
	})
	t.Run("collations", func(t *testing.T) {
		for _, row := range query(t, "SELECT full_collation_name FROM information_schema.collation_character_set_applicability") {
			c := mustLookup(t, row[0])
			if c.Sortable() == nil && worthChecking(c) {
				checkOrder(t, c, query)
			}
		}
	})
}

type querier func(t *testing.T, script string) [][]string

// checkDecoding compares the meaning of every code of one or two bytes.
func checkDecoding(t *testing.T, set *Charset, query querier) {
	last := 0xFF
	if set.MaxBytes() > 1 {
		last = 0xFFFF
	}
	rows := query(t, fmt.Sprintf(`SELECT HEX(CHAR(seq)), HEX(CONVERT(CONVERT(CHAR(seq) USING %s) USING utf8mb4))
		FROM seq_0_to_%d WHERE seq < 256 OR seq > 0x8000 AND seq %% 256 > 0x3F`, set.name, last))
	var wrong []string
	for _, row := range rows {
		code, want := unhex(t, row[0]), unhex(t, row[1])
		valid := !bytes.ContainsAny(want, "?\uFFFD") || row[0] == "3F"
		got, ok := set.ToUTF8(nil, code)
		if ok != valid || valid && (!bytes.Equal(got, want) || !set.Holds(want)) {
			wrong = append(wrong, fmt.Sprintf("%X=%X/%X", code, bytes.Runes(want)[0], bytes.Runes(got)[0]))
		}
	}
	if len(wrong) > 0 {
		t.Errorf("%s: %d codes differ: %v", set.name, len(wrong), wrong[:min(len(wrong), 8)])
	}
}

// worthChecking leaves out most collations that repeat those of utf8mb4 in another
// encoding, and some strengths of the languages of uca1400.
func worthChecking(c *Collation) bool {
	if c.standIn != nil && c.standIn.infix != "" && (!c.padded || len(c.compared) == 2) {
		return false
	}
	return c.charset.name == "utf8mb4" || !slices.Contains(unicodeSets, c.charset.name) ||
		strings.HasSuffix(c.name, "_bin") || strings.Contains(c.name, "_general") || strings.HasSuffix(c.name, "_unicode_ci")
}

// checkOrder sorts texts by their keys, and has the server compare each with the next.
func checkOrder(t *testing.T, c *Collation, query querier) {
	texts := slices.DeleteFunc(sampleTexts(rand.New(rand.NewPCG(1, 1)), c.charset, 300), c.Uncertain)
	keys := sortByKeys(c, texts)
	var values []string
	for i, text := range texts[1:] {
		values = append(values, fmt.Sprintf("(%d, _utf8mb4 X'%x', _utf8mb4 X'%x')", i, texts[i], text))
	}
	rows := query(t, fmt.Sprintf(`CREATE TEMPORARY TABLE t (i INT, a VARCHAR(40), b VARCHAR(40)) ENGINE=MEMORY COLLATE %s;
		INSERT INTO t VALUES %s; SELECT STRCMP(a, b) FROM t ORDER BY i`, c.name, strings.Join(values, ",")))
	for i := range values {
		if got := bytes.Compare(keys[i], keys[i+1]); strconv.Itoa(got) != rows[i][0] {
			t.Errorf("%s: %q and %q compare as %d, want %s", c.name, texts[i], texts[i+1], got, rows[i][0])
			return
		}
	}
}

func unhex(t *testing.T, text string) []byte {
	if text == "NULL" {
		return []byte("??")
	}
	raw, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}
