package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/schema"
)

// storeReader opens stores as the flags of a reading command say.
type storeReader struct {
	*resources
	at *int64
}

func addStoreFlags(flags *pflag.FlagSet) *storeReader {
	r := &storeReader{}
	flags.Var(optional[int64]{&r.at, parseCommit, "COMMIT"}, "at", "read the store as it was after this commit")
	r.resources = addResourceFlags(flags)
	return r
}

func parseCommit(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }

// read calls use with a snapshot of a store.
func (r *storeReader) read(dir string, use func(*engine.Snapshot) error) error {
	return r.inspect(dir, func(store *engine.Store) error {
		snapshot, err := snapshotAt(store, r.at)
		if err != nil {
			return err
		}
		defer snapshot.Close()
		return use(snapshot)
	})
}

// snapshotAt takes a snapshot of a commit, or of the latest if at is nil.
func snapshotAt(store *engine.Store, at *int64) (*engine.Snapshot, error) {
	if at == nil {
		return store.Snapshot()
	}
	return store.SnapshotAt(*at)
}

// findTable finds the table that a user means by "table" or "database.table", or by "" if
// there is only one.
func findTable(snapshot *engine.Snapshot, name string) (*engine.Table, error) {
	found := slices.DeleteFunc(slices.Clone(snapshot.Tables()), func(t *engine.Table) bool {
		return name != "" && t.Schema().Name.Table != name && t.Schema().Name.String() != name
	})
	if inMain := snapshot.Table(schema.Name{Database: schema.MainDatabase, Table: name}); inMain != nil {
		return inMain, nil
	}
	switch len(found) {
	case 0:
		return nil, usagef("the store has no table %q; pbxtload tables lists them", name)
	case 1:
		return found[0], nil
	}
	var names []string
	for _, t := range found[:min(len(found), 10)] {
		names = append(names, t.Schema().Name.String())
	}
	return nil, usagef("--table must pick one of %d tables, such as %s", len(found), strings.Join(names, ", "))
}
