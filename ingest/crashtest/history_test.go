package crashtest

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/ingest"
)

// readForEver prints the commit and tables of snapshots, unless it has just printed the same.
// It reads each only after a pause, in which the writer may remove its files.
func readForEver(o order) {
	store := must(engine.Open(o.Store, engine.Options{}))
	for last := ""; ; {
		snapshot := must(store.Snapshot())
		time.Sleep(time.Duration(o.Number) * time.Millisecond)
		if line := fmt.Sprint(snapshot.Commit().ID, " ", must(describe(snapshot))); line != last {
			last = line
			fmt.Println(line)
		}
		must(0, snapshot.Close())
	}
}

// version is the model of a commit.
type version struct {
	tables map[string][]row
	// undo is the commit that a rollback from this one goes to, or -1.
	undo int
}

func (v version) String() (text string) {
	for _, name := range slices.Sorted(maps.Keys(v.tables)) {
		text += tableText(name, v.tables[name], "by_word")
	}
	return text
}

// history changes a store at random, and keeps the model of each commit by its number.
type history struct {
	*testing.T
	random   *rand.Rand
	store    string
	versions []version
	// unused is above every id so far.
	unused int
}

func (h *history) latest() version { return h.versions[len(h.versions)-1] }

func (h *history) load() {
	name := []string{"a", "b"}[h.random.IntN(2)]
	mode := []engine.Mode{engine.Append, engine.Upsert, engine.Upsert, engine.Replace}[h.random.IntN(4)]
	first, count := h.unused, 1+h.random.IntN(200)
	if mode != engine.Append {
		first = h.random.IntN(h.unused + 1)
	}
	rows := shuffled(rowsFrom(first, count, h.random), h.random)
	h.unused = max(h.unused, first+count)

	o := loadOf(h.T, mode, rows)
	o.Into, o.Table, o.Workers = h.store, name, 1+h.random.IntN(3)
	o.Schema = writeFile(h.T, "schema.sql", strings.Replace(wordTable, " t ", " "+name+" ", 1))
	must(ingest.Load(h.Context(), o))

	next := version{tables: maps.Clone(h.latest().tables), undo: len(h.versions) - 1}
	if mode != engine.Replace {
		rows = slices.Concat(next.tables[name], rows)
	}
	next.tables[name] = rows
	h.versions = append(h.versions, next)
}

func (h *history) rollback(store *engine.Store) {
	target, oldest := h.latest().undo, int(must(store.History())[0].ID)
	var err error
	if h.random.IntN(2) == 0 {
		_, err = store.Rollback()
	} else {
		target = oldest + h.random.IntN(len(h.versions)-oldest)
		_, err = store.RollbackTo(int64(target))
	}
	if err == nil {
		h.versions = append(h.versions, h.versions[target])
	} else if target >= oldest || !errors.Is(err, engine.ErrInvalid) {
		h.Fatalf("the rollback to commit %d: %v", target, err)
	}
}

func (h *history) step() {
	choice := h.random.IntN(5)
	if choice < 3 {
		h.load()
		return
	}
	store := must(engine.OpenWriter(h.store, engine.Options{}))
	if choice == 3 {
		h.rollback(store)
	} else {
		must(0, store.Compact(h.Context(), &engine.Retention{Commits: 1 + h.random.IntN(4)}))
	}
	for _, commit := range must(store.History()) {
		snapshot := must(store.SnapshotAt(commit.ID))
		h.compare(int(commit.ID), must(describe(snapshot)))
		must(0, snapshot.Close())
	}
	must(check(store))
	must(0, store.Close())
}

func (h *history) compare(commit int, found string) {
	if want := h.versions[commit].String(); found != want {
		h.Fatalf("commit %d reads as %s, want %s", commit, found, want)
	}
}

// hear compares what a reader has seen, until it has come to the latest commit.
func (h *history) hear(reader *bufio.Scanner) {
	for previous := 0; previous < len(h.versions)-1; {
		if !reader.Scan() {
			h.Fatal("a reader has failed")
		}
		number, found, _ := strings.Cut(reader.Text(), " ")
		commit := must(strconv.Atoi(number))
		if commit < previous {
			h.Fatalf("a reader saw commit %d after %d", commit, previous)
		}
		h.compare(commit, found)
		previous = commit
	}
}

func TestReadersInOtherProcessesSeeTheModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{T: t, random: seeded(seed), store: t.TempDir(), versions: []version{{map[string][]row{}, -1}}}
			h.load()
			_, quick := order{Role: "read", Store: h.store, Number: 1}.start(t)
			_, slow := order{Role: "read", Store: h.store, Number: 30}.start(t)
			for range 8 {
				for range 7 {
					h.step()
				}
				h.load() // so that each reader has something new to tell
				h.hear(quick)
				h.hear(slow)
			}
		})
	}
}
