package ddl

import (
	"github.com/pbxtload/pbxtload/internal/display"
	"github.com/pbxtload/pbxtload/schema"
)

// Created is what a CREATE TABLE says.
type Created struct {
	Table *schema.Table

	IfNotExists, OrReplace, Temporary bool
}

// ParseCreateTable reads a CREATE TABLE from its start. For LIKE, find returns the
// table with a name, or nil.
func ParseCreateTable(t *Tokens, find func(schema.Name) *schema.Table) (Created, error) {
	t.Rewind()
	p := &parser{Tokens: t}
	var created Created
	p.expect("CREATE")
	created.OrReplace = p.Accept("OR", "REPLACE")
	created.Temporary = p.Accept("TEMPORARY")
	p.expect("TABLE")
	created.IfNotExists = p.ifNotExists()
	name := p.tableName()
	if p.sees("LIKE") || p.sees("(", "LIKE") {
		created.Table = p.like(name, find)
	} else {
		created.Table = p.finish(p.definition(name))
	}
	if p.err != nil {
		return Created{}, p.err
	}
	return created, nil
}

// like copies a table as a server does: without its foreign keys and its counter.
func (p *parser) like(name schema.Name, find func(schema.Name) *schema.Table) *schema.Table {
	bracketed := p.Accept("(")
	p.expect("LIKE")
	offset, original := p.Peek().Start, p.tableName()
	if bracketed {
		p.expect(")")
	}
	p.expectEnd()
	found := p.existing(original, offset, find)
	if found == nil {
		return nil
	}
	table := found.Clone()
	table.Name, table.ForeignKeys, table.AutoIncrement = name, nil, 0
	return table
}

func (p *parser) existing(name schema.Name, offset int, find func(schema.Name) *schema.Table) *schema.Table {
	if p.err == nil && find != nil {
		if table := find(name); table != nil {
			return table
		}
	}
	p.failAt(offset, "table %s does not exist", display.Excerpt(name.String()))
	return nil
}

// definition reads what follows the name in a CREATE TABLE.
func (p *parser) definition(name schema.Name) *draft {
	d := &draft{table: name, inherited: p.databaseCollation()}
	if p.sees("(") && !p.seesQuery() {
		p.each(func() { p.item(d) })
	}
	d.offset = p.Peek().Start
	for !p.AtEnd() {
		switch {
		case p.seesQuery():
			p.fail("CREATE TABLE ... AS SELECT is not supported: its rows come from a query")
		case !p.tableOption(d) && !p.Accept(","):
			p.want("a table option")
		}
	}
	return d
}

func (p *parser) item(d *draft) {
	if p.seesConstraint() {
		p.constraint(d)
		return
	}
	p.insertColumn(d, p.column(d), len(d.columns))
}
