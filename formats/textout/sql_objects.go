package textout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pbxtload/pbxtload/internal/ddl"
	"github.com/pbxtload/pbxtload/schema"
)

// orderObjects returns the objects to create before the tables, whose defaults may
// draw on sequences, and those to create after them, so that no trigger fires.
func (d *dump) orderObjects(objects []schema.Object) (early, late []schema.Object) {
	var routines, views, rest []schema.Object
	for _, object := range objects {
		switch object.Kind {
		case "database":
		case "sequence":
			early = append(early, object)
		case "function", "procedure", "package":
			routines = append(routines, object)
		case "view":
			views = append(views, object)
		default:
			rest = append(rest, object)
		}
	}
	return early, slices.Concat(routines, d.orderViews(views), rest)
}

// orderViews puts each view after those that it reads.
func (d *dump) orderViews(views []schema.Object) (ordered []schema.Object) {
	waiting := map[schema.Name]schema.Object{}
	for _, view := range views {
		waiting[schema.Name{Database: view.Database, Table: view.Name}] = view
	}
	var visit func(name schema.Name)
	visit = func(name schema.Name) {
		if view, ok := waiting[name]; ok {
			delete(waiting, name)
			for _, source := range d.sourcesOf(view) {
				visit(source)
			}
			ordered = append(ordered, view)
		}
	}
	for _, view := range views {
		visit(schema.Name{Database: view.Database, Table: view.Name})
	}
	return ordered
}

// sourcesOf returns the names that stand in a view's FROM clauses where a table may.
func (d *dump) sourcesOf(view schema.Object) (names []schema.Name) {
	tokens, err := ddl.NewTokens([]byte(view.SQL), d.sessionOf(view))
	if err != nil {
		return nil // writeObjects reports it
	}
	inFrom := []bool{false} // for each open bracket
	for !tokens.AtEnd() {
		top, token := len(inFrom)-1, tokens.Next()
		if token.Kind != ddl.Word && token.Kind != ddl.Symbol {
			continue
		}
		switch strings.ToUpper(token.Text) {
		case "FROM", "JOIN", "STRAIGHT_JOIN":
			inFrom[top] = true
		case "(":
			inFrom = append(inFrom, inFrom[top])
		case ",":
		case ")":
			inFrom = inFrom[:max(top, 1)]
			continue
		case "SELECT", "WHERE", "GROUP", "HAVING", "ORDER":
			inFrom[top] = false
		default:
			continue
		}
		next := tokens.Peek()
		if inFrom[len(inFrom)-1] && (next.Kind == ddl.Name || next.Kind == ddl.Word && !strings.EqualFold(next.Text, "SELECT")) {
			if name, err := tokens.TableName(); err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

func (d *dump) sessionOf(object schema.Object) ddl.Context {
	modes := strings.Split(strings.ToUpper(object.SQLMode), ",")
	return ddl.Context{
		Database: object.Database, MariaDB: d.mariaDB,
		ANSIQuotes:         slices.Contains(modes, "ANSI_QUOTES") || slices.Contains(modes, "ANSI"),
		NoBackslashEscapes: slices.Contains(modes, "NO_BACKSLASH_ESCAPES"),
	}
}

func (d *dump) writeObjects(objects []schema.Object) error {
	for _, object := range objects {
		statement, err := d.statementOf(object)
		if err != nil {
			return fmt.Errorf("%s %q: %w", object.Kind, object.Name, err)
		}
		// MySQL 8 refuses this mode, which is among MariaDB's defaults and only affects GRANT.
		modes := slices.DeleteFunc(strings.Split(object.SQLMode, ","), func(mode string) bool { return mode == "NO_AUTO_CREATE_USER" })
		d.enter(object.Database, strings.Join(modes, ","))
		delimiter := ";;"
		for strings.Contains(statement, delimiter) {
			delimiter += ";"
		}
		// On a line of its own, the delimiter cannot fall into a closing comment.
		d.printf("\nDELIMITER %s\n%s\n%s\nDELIMITER ;\n", delimiter, statement, delimiter)
	}
	return nil
}

// statementOf returns an object's SQL, having checked that its quotes and comments
// close and that it holds no backslash command for the client to run.
func (d *dump) statementOf(object schema.Object) (string, error) {
	session := d.sessionOf(object)
	tokens, err := ddl.NewTokens([]byte(object.SQL), session)
	if err != nil {
		return "", err
	}
	for !tokens.AtEnd() {
		if token := tokens.Next(); token.Kind == ddl.Symbol && token.Text == `\` && !strings.HasPrefix(object.SQL[token.End:], "N") {
			return "", fmt.Errorf("its SQL has a backslash outside quotes at byte %d, which a client would run as a command", token.Start)
		}
	}
	return portableSQL(tokens.Text(), session)
}
