package textout

import (
	"fmt"
	"strings"

	"github.com/pbxtload/pbxtload/internal/ddl"
	"github.com/pbxtload/pbxtload/internal/restore"
	"github.com/pbxtload/pbxtload/schema"
)

func (d *dump) writeObjects(objects []schema.Object) error {
	for _, object := range objects {
		statement, err := d.statementOf(object)
		if err != nil {
			return fmt.Errorf("%s %q: %w", object.Kind, object.Name, err)
		}
		d.enter(object.Database, restore.ModeOf(object))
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
	session := restore.SessionOf(object, d.mariaDB)
	tokens, err := ddl.NewTokens([]byte(object.SQL), session)
	if err != nil {
		return "", err
	}
	for !tokens.AtEnd() {
		if token := tokens.Next(); token.Kind == ddl.Symbol && token.Text == `\` && !strings.HasPrefix(object.SQL[token.End:], "N") {
			return "", fmt.Errorf("its SQL has a backslash outside quotes at byte %d, which a client would run as a command", token.Start)
		}
	}
	return restore.RenameCollations(tokens.Text(), session, portableCollation)
}
