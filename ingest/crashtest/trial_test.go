package crashtest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/pbxtload/pbxtload/internal/vfs"
	"github.com/pbxtload/pbxtload/internal/vfs/crashfs"
)

const storeDir = "store"

// errDulyRefused ends a job that is meant to be refused.
var errDulyRefused = errors.New("refused, as it should be")

func ended(err error) bool { return err == nil || errors.Is(err, errDulyRefused) }

// job is some work on the store, and what it has promised so far.
type job interface {
	// run does the work, or what a user would do to finish it after an earlier try.
	run(fs vfs.FS) error
	// observe is told of each operation that run is about to make.
	observe(op crashfs.Op)
	// fork returns a job that has made the same promises.
	fork() job
	// verify reads the store, and returns an error if it breaks a promise.
	verify(fs vfs.FS) error
}

// scenario is a job that has not begun, and the disk that it begins on.
type scenario struct {
	name string
	disk *crashfs.FS
	job  job
}

// wreck is a disk that a job was stopped on.
type wreck struct {
	story string
	disk  *crashfs.FS
	job   job
}

// trial stops a scenario in every way, and returns the first broken promise as an error.
type trial struct {
	scenario
	random *rand.Rand
	// onSync, if not nil, is asked about each sync.
	onSync crashfs.Hook
	// seen spares the work of judging the same wreck twice.
	seen map[string]bool
}

func newTrial(s scenario, seed uint64, onSync crashfs.Hook) *trial {
	return &trial{scenario: s, random: seeded(seed), onSync: onSync, seen: map[string]bool{}}
}

func (t *trial) begin() wreck { return wreck{t.name, t.disk.Kill(), t.job.fork()} }

// run runs a job with a hook, which may be nil, before each operation.
func (t *trial) run(w wreck, hook crashfs.Hook) error {
	w.disk.SetHook(func(op crashfs.Op) (err error) {
		if w.job.observe(op); hook != nil {
			err = hook(op)
		}
		if err == nil && t.onSync != nil && (op.Kind == crashfs.Sync || op.Kind == crashfs.SyncDir) {
			return t.onSync(op)
		}
		return err
	})
	defer w.disk.SetHook(nil)
	return w.job.run(w.disk)
}

func (t *trial) crash(w wreck, when string, s crashfs.Survival) wreck {
	return wreck{fmt.Sprintf("%s; crash %+v %s", w.story, s, when), w.disk.Crash(t.random, s), w.job.fork()}
}

// crashes returns the worst cases and a random one.
func (t *trial) crashes(w wreck, when string) []wreck {
	return []wreck{t.crash(w, when, crashfs.Survival{}), t.crash(w, when, crashfs.Survival{Names: 1}), t.crash(w, when, evenOdds)}
}

var evenOdds = crashfs.Survival{Names: 0.5, Data: 0.6}

func before(op crashfs.Op) string { return fmt.Sprintf("before %s %s", op.Kind, op.Path) }

// stopEverywhere kills and crashes the job before each change to the disk, and after the last.
// A stop before any other operation would leave the same as one before the next change.
func (t *trial) stopEverywhere() error {
	var wrecks []wreck
	w := t.begin()
	err := t.run(w, func(op crashfs.Op) error {
		if op.Changes() {
			wrecks = append(wrecks, t.unseen(t.crashes(w, before(op)))...)
			wrecks = append(wrecks, wreck{w.story + "; kill " + before(op), w.disk.Kill(), w.job.fork()})
		}
		return nil
	})
	if !ended(err) {
		return fmt.Errorf("%s: %w", w.story, err)
	}
	for _, w := range append(t.crashes(w, "at the end"), wrecks...) {
		if err := t.recover(w); err != nil {
			return err
		}
	}
	return nil
}

// failEverywhere fails each operation in turn with an I/O error, and fills the disk at each
// one that needs room.
func (t *trial) failEverywhere() error {
	for _, fault := range []error{crashfs.ErrIO, crashfs.ErrNoSpace} {
		for n, reached := 0, true; reached; n++ {
			var err error
			if reached, err = t.fail(n, fault); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trial) fail(n int, fault error) (reached bool, err error) {
	w, full, serious := t.begin(), errors.Is(fault, crashfs.ErrNoSpace), false
	heard := t.run(w, func(op crashfs.Op) error {
		if full && !needsRoom(op) {
			return nil
		}
		if n--; n >= 0 || reached && !full {
			return nil
		}
		if !reached {
			reached, w.story = true, fmt.Sprintf("%s; %v at %s %s", w.story, fault, op.Kind, op.Path)
		}
		serious = serious || needsRoom(op) && filepath.Base(op.Path) != "LOCK"
		return fault
	})
	switch {
	case serious && heard == nil:
		return reached, fmt.Errorf("%s: the caller did not hear of it", w.story)
	case !ended(heard) && !errors.Is(heard, fault):
		return reached, fmt.Errorf("%s: the caller heard of something else: %w", w.story, heard)
	case w.disk.OpenFiles() > 0:
		return reached, fmt.Errorf("%s: files were left open", w.story)
	}
	return reached, cmp.Or(t.verify(t.unseen(t.crashes(w, "afterwards"))...), t.recover(w))
}

func needsRoom(op crashfs.Op) bool {
	return op.Changes() && op.Kind != crashfs.Remove && op.Kind != crashfs.Truncate
}

// recover verifies a wreck and runs its job again. The power is cut at a random point of
// that rerun, and after it.
func (t *trial) recover(w wreck) error {
	if err := t.verify(w); err != nil {
		return err
	}
	var again wreck
	changes := 0
	err := t.run(w, func(op crashfs.Op) error {
		if op.Changes() {
			if changes++; t.random.IntN(changes) == 0 {
				again = t.crash(w, "in the rerun "+before(op), evenOdds)
			}
		}
		return nil
	})
	if ended(err) {
		err = checkTidy(w.disk)
	}
	if err != nil {
		return fmt.Errorf("%s; the rerun: %w", w.story, err)
	}
	if err := t.verify(t.crash(w, "after the rerun", crashfs.Survival{}), again); err != nil {
		return err
	}
	if t.random.IntN(4) > 0 {
		return nil
	}
	return t.recover(again)
}

func (t *trial) verify(wrecks ...wreck) error {
	for _, w := range wrecks {
		if err := w.job.verify(w.disk); err != nil {
			return fmt.Errorf("%s: %w", w.story, err)
		}
	}
	return nil
}

// unseen leaves out the crashed disks that have been met with the same promises.
func (t *trial) unseen(wrecks []wreck) (fresh []wreck) {
	for _, w := range wrecks {
		key := fmt.Sprint(w.job)
		names, _ := w.disk.List(storeDir)
		for _, name := range names {
			if name != "LOCK" {
				key += fmt.Sprint(" ", name, xxh3.Hash(must(vfs.ReadFile(w.disk, filepath.Join(storeDir, name)))))
			}
		}
		if !t.seen[key] {
			t.seen[key], fresh = true, append(fresh, w)
		}
	}
	return fresh
}
