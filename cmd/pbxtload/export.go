package main

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/formats/textout"
	"github.com/pbxtload/pbxtload/schema"
)

func init() {
	register(&command{
		name:    "export",
		summary: "write a table of a store to a file, in key order",
		usage:   "STORE [--table NAME] --format FORMAT [--output PATH]",
		examples: []string{
			"pbxtload export shop.pbxt --table orders --format csv --output orders.csv",
			"pbxtload export shop.pbxt --table orders --format jsonl | jq .total",
		},
		minArgs: 1, maxArgs: 1,
		setup: setupExport,
	})
}

var tableWriters = map[string]func(context.Context, io.Writer, *schema.Table, schema.Rows, textout.Options) error{
	"csv": textout.CSV, "tsv": textout.TSV, "jsonl": textout.JSONL,
}

func setupExport(flags *pflag.FlagSet) action {
	formats := strings.Join(slices.Sorted(maps.Keys(tableWriters)), ", ")
	name := flags.String("table", "", "the table, as `NAME` or DATABASE.NAME (default: the only one)")
	format := flags.String("format", "", "the `FORMAT` to write: "+formats)
	output := flags.String("output", "", "write to `PATH` (default: standard output)")
	reader := addStoreFlags(flags)
	return func(ctx context.Context, s *session, args []string) error {
		write := tableWriters[*format]
		if write == nil {
			return usagef("--format must be one of %s", formats)
		}
		return reader.read(args[0], func(snapshot *engine.Snapshot) error {
			table, err := findTable(snapshot, *name)
			if err != nil {
				return err
			}
			rows, err := table.Scan()
			if err != nil {
				return err
			}
			return s.writeTo(*output, func(w io.Writer) error {
				return write(ctx, w, table.Schema(), rows, textout.Options{Workers: reader.workers})
			})
		})
	}
}

// writeTo gives write a file, or stdout if path is "" or "-". A file that is left unfinished is removed.
func (s *session) writeTo(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(s.stdout)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	if info, statErr := os.Lstat(path); err != nil && statErr == nil && info.Mode().IsRegular() {
		return errors.Join(err, os.Remove(path))
	}
	return err
}
