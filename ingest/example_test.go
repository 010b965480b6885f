package ingest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/pbxtload/pbxtload/ingest"
)

func ExampleLoad() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	summary, err := ingest.Load(context.Background(), ingest.Options{
		Inputs:  []string{"-"},
		Stdin:   strings.NewReader("id,name\n2,Grace\n1,Ada\n"),
		Into:    filepath.Join(folder, "people.pbxt"),
		Reading: ingest.Reading{Table: "people", PrimaryKey: "id", Indexes: []string{"name"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, table := range summary.Tables {
		fmt.Println(table.Table, table.Rows, table.SHA1)
	}
	// Output: people 2 a64ddb37201a5822bf6abd26bb4c045481f225d9
}
