package ingest

import (
	"sync"
	"time"
)

// phaseOrder is the order in which a summary lists the phases.
var phaseOrder = []string{"read", "sort", "index", "verify", "expect", "send", "prove", "publish"}

// clock times the phases of a load and passes on their progress. Sorting, indexing and
// verifying overlap, so each moment goes to the phase that reports next.
type clock struct {
	progress func(phase string, done, total int64)
	started  time.Time

	mutex   sync.Mutex
	seconds map[string]float64
	current string
	since   time.Time
}

func newClock(progress func(phase string, done, total int64)) *clock {
	now := time.Now()
	return &clock{progress: progress, started: now, since: now, current: "read", seconds: map[string]float64{}}
}

// charge gives a phase the time that no other has got.
func (c *clock) charge(phase string) {
	now := time.Now()
	c.seconds[phase] += now.Sub(c.since).Seconds()
	c.since = now
}

func (c *clock) enter(phase string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.charge(c.current)
	c.current = phase
}

func (c *clock) report(phase string, done, total int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.charge(phase)
	if c.current = phase; c.progress != nil {
		c.progress(phase, done, total)
	}
}

// watch reports what measure returns, several times a second, until stop is called.
func (c *clock) watch(phase string, measure func() (done, total int64)) (stop func()) {
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for last := false; ; {
			done, total := measure()
			if c.report(phase, done, total); last {
				return
			}
			select {
			case <-ticker.C:
			case <-stopped:
				last = true
			}
		}
	})
	return func() {
		close(stopped)
		watcher.Wait()
	}
}

// stop returns the time of each phase and of all.
func (c *clock) stop() ([]Phase, float64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.charge(c.current)
	var phases []Phase
	for _, name := range phaseOrder {
		if seconds, ok := c.seconds[name]; ok {
			phases = append(phases, Phase{Name: name, Seconds: seconds})
		}
	}
	return phases, time.Since(c.started).Seconds()
}
