package ingest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pbxtload/pbxtload/internal/ddl"
	"github.com/pbxtload/pbxtload/schema"
)

// keyPartEnd is what may follow the column's name in a part of a key.
var keyPartEnd = regexp.MustCompile(`(?i)\s*(\(\s*\d+\s*\))?(\s+(asc|desc))?\s*$`)

// corrections are the changes to table definitions that the options ask for.
type corrections struct {
	list       []correction
	types      map[string]schema.Type
	keyColumns []string
}

// correction is one flag. It changes nothing in a table that already agrees with it.
type correction struct {
	flag, value string
	apply       func(*schema.Table) error
}

func parseCorrections(r *Reading) (*corrections, error) {
	c := &corrections{types: map[string]schema.Type{}}
	for _, assignment := range r.Types {
		if err := c.addType(assignment, r.textCollation()); err != nil {
			return nil, err
		}
	}
	if r.PrimaryKey != "" {
		c.addKey("--primary-key", r.PrimaryKey, setPrimaryKey)
	}
	for _, columns := range r.Unique {
		c.addKey("--unique", columns, func(t *schema.Table, parts []schema.KeyPart) error { return addIndex(t, parts, true) })
	}
	for _, columns := range r.Indexes {
		c.addKey("--index", columns, func(t *schema.Table, parts []schema.KeyPart) error { return addIndex(t, parts, false) })
	}
	return c, nil
}

func (c *corrections) addType(assignment, collation string) error {
	name, text, found := strings.Cut(assignment, "=")
	if name = strings.TrimSpace(name); !found || name == "" {
		return invalid("--type %q must have the form COLUMN=TYPE", assignment)
	}
	columnType, err := ddl.ParseType(text, collation)
	if err != nil {
		return invalid("--type %s: %v", assignment, err)
	}
	c.types[name] = columnType
	c.list = append(c.list, correction{"--type", assignment, func(t *schema.Table) error {
		position := t.ColumnIndex(name)
		if position < 0 {
			return invalid("there is no column %q", name)
		}
		t.Columns[position].Type = columnType
		return nil
	}})
	return nil
}

func (c *corrections) addKey(flag, columns string, add func(*schema.Table, []schema.KeyPart) error) {
	for part := range strings.SplitSeq(columns, ",") {
		c.keyColumns = append(c.keyColumns, strings.Trim(keyPartEnd.ReplaceAllString(part, ""), " `"))
	}
	c.list = append(c.list, correction{flag, columns, func(t *schema.Table) error {
		parts, err := ddl.ParseKeyParts(t, columns)
		if err != nil {
			return err
		}
		return add(t, parts)
	}})
}

func setPrimaryKey(t *schema.Table, parts []schema.KeyPart) error {
	t.PrimaryKey = parts
	for _, part := range parts {
		t.Columns[part.Column].NotNull = true
	}
	return nil
}

func addIndex(t *schema.Table, parts []schema.KeyPart, unique bool) error {
	if slices.ContainsFunc(t.Indexes, func(index schema.Index) bool {
		return slices.Equal(index.Parts, parts) && (index.Unique || !unique)
	}) {
		return nil
	}
	return ddl.AddIndex(t, schema.Index{Parts: parts, Unique: unique})
}
