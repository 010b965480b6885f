package textout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pbxtload/pbxtload/internal/ddl"
	"github.com/pbxtload/pbxtload/schema"
)

// The limits of servers.
const (
	maxFraction      = 6
	maxDecimalDigits = 65
	maxDecimalScale  = 38
	maxKeyCharacters = 3072 / 4
)

// forServers returns the nearest definition that a server accepts.
func forServers(table *schema.Table) (*schema.Table, error) {
	table = table.Clone()
	for i := range table.Columns {
		column := &table.Columns[i]
		t := &column.Type
		if t.Kind == schema.Decimal && (t.Length > maxDecimalDigits || t.Scale > maxDecimalScale) {
			return nil, fmt.Errorf("column %q: no server has the type %s; export to another format", column.Name, t)
		}
		if isTemporal(t) {
			t.Scale = min(t.Scale, maxFraction)
		}
	}
	table.PrimaryKey = withPrefixes(table, table.PrimaryKey)
	for i, index := range table.Indexes {
		if !strings.Contains(strings.ToUpper(index.Options), "USING HASH") { // MariaDB's key on a whole long value
			table.Indexes[i].Parts = withPrefixes(table, index.Parts)
		}
	}
	return table, nil
}

func withPrefixes(table *schema.Table, parts []schema.KeyPart) []schema.KeyPart {
	parts = slices.Clone(parts)
	for i, part := range parts {
		t := &table.Columns[part.Column].Type
		if part.Prefix == 0 && (t.Kind == schema.Text || t.Kind == schema.Blob) {
			parts[i].Prefix = maxKeyCharacters / len(parts)
		}
	}
	return parts
}

// mariaDBCollations order text as MySQL's own collations do.
var mariaDBCollations = map[string]string{
	"utf8mb4_0900_ai_ci": "utf8mb4_uca1400_nopad_ai_ci",
	"utf8mb4_0900_as_ci": "utf8mb4_uca1400_nopad_as_ci",
	"utf8mb4_0900_as_cs": "utf8mb4_uca1400_nopad_as_cs",
	"utf8mb4_0900_bin":   "utf8mb4_nopad_bin",
}

// portableCollation spells a collation so that each server reads a name it knows.
func portableCollation(name string) string {
	if twin, ok := mariaDBCollations[name]; ok {
		return "/*!80000 " + name + " */ /*M!101000 " + twin + " */"
	}
	return name
}

// portableSQL applies portableCollation to each COLLATE of a statement.
func portableSQL(statement string, session ddl.Context) (string, error) {
	tokens, err := ddl.NewTokens([]byte(statement), session)
	if err != nil {
		return "", err
	}
	var portable strings.Builder
	copied := 0
	for !tokens.AtEnd() {
		if !tokens.Accept("COLLATE") {
			tokens.Next()
			continue
		}
		tokens.Accept("=")
		if name := tokens.Peek(); name.Kind == ddl.Word {
			portable.WriteString(statement[copied:name.Start] + portableCollation(name.Text))
			copied = name.End
		}
	}
	return portable.String() + statement[copied:], nil
}
