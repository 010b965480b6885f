package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/schema"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleOpenDB() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	db, err := engine.OpenDB(dir, engine.Options{})
	check(err)
	defer db.Close()

	people := &schema.Table{
		Name: schema.Name{Database: schema.MainDatabase, Table: "people"},
		Columns: []schema.Column{
			{Name: "id", Type: schema.Type{Kind: schema.BigInt}, AutoIncrement: true},
			{Name: "name", Type: schema.Type{Kind: schema.VarChar, Length: 40, Collation: "utf8mb4_0900_ai_ci"}},
		},
		PrimaryKey: []schema.KeyPart{{Column: 0}},
		Indexes:    []schema.Index{{Name: "name", Parts: []schema.KeyPart{{Column: 1}}}},
	}
	check(db.Alter(func(store *engine.Store) error {
		_, err := store.Define(engine.Definitions{CreateTables: []*schema.Table{people}})
		return err
	}))

	tx, err := db.Begin()
	check(err)
	defer tx.Rollback()
	table, err := tx.Table(people.Name)
	check(err)
	for _, name := range []string{"Zoë", "ada", "Björn"} {
		row, err := table.Row(nil, name)
		check(err)
		check(table.Insert(context.Background(), row))
	}
	check(table.Range(engine.Range{Index: "name", From: []any{"b"}}, func(rows *schema.Batch) error {
		for i := range rows.Len() {
			fmt.Println(rows.Columns[0].Ints[i], string(rows.Columns[1].Bytes(i)))
		}
		return nil
	}))
	check(tx.Commit())
	// Output:
	// 3 Björn
	// 1 Zoë
}
