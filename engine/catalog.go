package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/engine/internal/tree"
	"github.com/pbxtload/pbxtload/schema"
)

// catalog is what the manifest holds. It and all below it are immutable once
// installed: a change copies what it touches and shares the rest.
type catalog struct {
	// revision counts the manifests written.
	revision int64
	// checksum is that of the manifest which a reader found.
	checksum uint32
	nextFile int64
	// firstLog, if not 0, is the oldest log of transactions that no version holds yet.
	firstLog  int64
	retention Retention
	// versions are the retained commits, oldest first. A new store has commit 0.
	versions []version
	// fileSizes has every file that a version uses.
	fileSizes map[int64]int64
}

// version is the store as a commit left it.
type version struct {
	Commit
	tables  []*tableState // in name order
	objects []*schema.Object
}

type tableState struct {
	Schema *schema.Table `json:"schema"`
	// ColumnIDs are the ids that blocks know Schema.Columns by.
	ColumnIDs []int `json:"column_ids"`
	// Collations has the version of each collation that orders a key.
	Collations map[string]string `json:"collations,omitempty"`
	Runs       []tree.Stored     `json:"runs,omitempty"`
	Indexes    []indexState      `json:"indexes,omitempty"`
	NextRowID  int64             `json:"next_row_id,omitempty"`

	Count  int64           `json:"rows"`
	Chain  string          `json:"sha1,omitempty"`
	Digest checksum.Digest `json:"digest"`
	Loads  []string        `json:"loads,omitempty"`
	// Replacement is the mark of a replace that made the table just what it is.
	Replacement string `json:"replacement,omitempty"`
}

// indexState is an index that is built.
type indexState struct {
	Name    string        `json:"name"`
	Runs    []tree.Stored `json:"runs,omitempty"`
	Entries int64         `json:"entries"`
}

func (c *catalog) head() *version { return &c.versions[len(c.versions)-1] }

func (c *catalog) version(id int64) *version {
	if i := slices.IndexFunc(c.versions, func(v version) bool { return v.ID == id }); i >= 0 {
		return &c.versions[i]
	}
	return nil
}

func (c *catalog) clone() *catalog {
	clone := *c
	clone.versions, clone.fileSizes = slices.Clone(c.versions), maps.Clone(c.fileSizes)
	return &clone
}

// push adds a commit that starts as a copy of the head, and returns it.
func (c *catalog) push(kind string) *version {
	next := *c.head()
	next.Commit = Commit{ID: next.ID + 1, Time: time.Now().UTC(), Kind: kind}
	c.versions = append(c.versions, next)
	return c.head()
}

// forgetUnusedFiles leaves in fileSizes only what some version needs.
func (c *catalog) forgetUnusedFiles() {
	used, seen := map[int64]int64{}, map[*tableState]bool{}
	for _, v := range c.versions {
		for _, table := range v.tables {
			if !seen[table] {
				seen[table] = true
				for _, id := range table.files() {
					used[id] = c.fileSizes[id]
				}
			}
		}
	}
	c.fileSizes = used
}

func (v *version) find(name schema.Name) (int, bool) {
	return slices.BinarySearchFunc(v.tables, name, func(t *tableState, name schema.Name) int {
		return t.Schema.Name.Compare(name)
	})
}

func (v *version) table(name schema.Name) *tableState {
	if i, found := v.find(name); found {
		return v.tables[i]
	}
	return nil
}

// putTables adds tables, or replaces those of the same name.
func (v *version) putTables(tables ...*tableState) {
	v.tables = slices.Clone(v.tables)
	for _, table := range tables {
		if i, found := v.find(table.Schema.Name); found {
			v.tables[i] = table
		} else {
			v.tables = slices.Insert(v.tables, i, table)
		}
	}
}

func identity(o *schema.Object) [3]string { return [3]string{o.Kind, o.Database, o.Name} }

// putObjects adds objects, or replaces those of the same kind and name.
func (v *version) putObjects(objects []schema.Object) {
	v.objects = slices.Clone(v.objects)
	places := make(map[[3]string]int, len(v.objects))
	for i, object := range v.objects {
		places[identity(object)] = i
	}
	for _, object := range objects {
		if i, known := places[identity(&object)]; !known {
			places[identity(&object)], v.objects = len(v.objects), append(v.objects, &object)
		} else if *v.objects[i] != object {
			v.objects[i] = &object
		}
	}
}

func (t *tableState) clone() *tableState {
	clone := *t
	clone.Runs, clone.Indexes = slices.Clone(t.Runs), slices.Clone(t.Indexes)
	for i := range clone.Indexes {
		clone.Indexes[i].Runs = slices.Clone(clone.Indexes[i].Runs)
	}
	return &clone
}

// index returns nil for an index that is not built.
func (t *tableState) index(name string) *indexState {
	if i := slices.IndexFunc(t.Indexes, func(index indexState) bool { return index.Name == name }); i >= 0 {
		return &t.Indexes[i]
	}
	return nil
}

// allRuns returns the runs of the rows and of every index.
func (t *tableState) allRuns() []tree.Stored {
	runs := slices.Clone(t.Runs)
	for _, index := range t.Indexes {
		runs = append(runs, index.Runs...)
	}
	return runs
}

func (t *tableState) files() (ids []int64) {
	for _, run := range t.allRuns() {
		ids = append(ids, run.Files...)
	}
	return ids
}
