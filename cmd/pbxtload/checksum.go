package main

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/internal/parallel"
	"github.com/pbxtload/pbxtload/schema"
)

func init() {
	register(&command{
		name:    "checksum",
		summary: "read every row and print each table's SHA1 chain",
		usage:   "STORE [FLAG...]",
		details: `
The chain is the one that a MySQL server gives for the same rows. When piped, the output is
database, table, rows and chain, separated by tabs, which load --expect reads.`,
		examples: []string{"pbxtload checksum shop.pbxt", "pbxtload checksum shop.pbxt > expected.tsv"},
		minArgs:  1, maxArgs: 1,
		setup: func(flags *pflag.FlagSet) action {
			reader := addStoreFlags(flags)
			return func(ctx context.Context, s *session, args []string) error {
				return reader.read(args[0], func(snapshot *engine.Snapshot) error {
					sums, err := s.sumTables(ctx, snapshot.Tables(), reader.workers)
					if err != nil {
						return err
					}
					return s.printSums(sums)
				})
			}
		},
	})
}

type tableSum struct {
	Database string          `json:"database"`
	Table    string          `json:"table"`
	Rows     int64           `json:"rows"`
	SHA1     string          `json:"sha1"`
	Digest   checksum.Digest `json:"digest"`
}

// sumTables reads tables side by side, since each chain is serial.
func (s *session) sumTables(ctx context.Context, tables []*engine.Table, workers int) ([]tableSum, error) {
	progress := s.startProgress()
	defer progress.stop()
	var total int64
	for _, table := range tables {
		total += table.Count()
	}
	var done atomic.Int64
	options := checksum.Options{Workers: workers}
	if progress.terminal {
		options.Progress = func(rows int) { progress.report("checksum", done.Add(int64(rows)), total) }
	}
	sums := make([]tableSum, len(tables))
	return sums, parallel.Each(ctx, workers, len(tables), func(_, i int) error {
		rows, err := tables[i].Scan()
		if err != nil {
			return err
		}
		name := tables[i].Schema().Name
		result, err := checksum.Sum(ctx, rows, options)
		sums[i] = tableSum{name.Database, name.Table, result.Rows, result.Chain, result.Digest}
		return err
	})
}

func (s *session) printSums(sums []tableSum) error {
	if s.json {
		return s.printJSON(map[string]any{"tables": sums})
	}
	if isTerminal(s.stdout) {
		rows := [][]string{{"table", "rows", "sha1 chain"}}
		for _, sum := range sums {
			rows = append(rows, []string{sum.Database + "." + sum.Table, formatCount(sum.Rows), cmp.Or(sum.SHA1, "-")})
		}
		return s.printTable("lrl", rows)
	}
	for _, sum := range sums {
		expected := checksum.Expected{Name: schema.Name{Database: sum.Database, Table: sum.Table}, Rows: sum.Rows, Chain: sum.SHA1}
		if _, err := fmt.Fprintln(s.stdout, expected.Line()); err != nil {
			return err
		}
	}
	return nil
}
