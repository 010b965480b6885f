package ingest

import (
	"slices"
	"sync"
	"time"
)

// clock times the phases of a load and passes on their progress. Where tables are in
// different phases at once, the time goes to the latest that has begun.
type clock struct {
	progress func(phase string, done, total int64)
	started  time.Time

	mutex  sync.Mutex
	phases []Phase
	since  time.Time // the start of the last of phases
}

func newClock(progress func(phase string, done, total int64)) *clock {
	now := time.Now()
	return &clock{progress: progress, started: now, since: now, phases: []Phase{{Name: "read"}}}
}

func (c *clock) enter(phase string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !slices.ContainsFunc(c.phases, func(p Phase) bool { return p.Name == phase }) {
		c.endPhase()
		c.phases = append(c.phases, Phase{Name: phase})
	}
}

func (c *clock) endPhase() {
	now := time.Now()
	c.phases[len(c.phases)-1].Seconds, c.since = now.Sub(c.since).Seconds(), now
}

func (c *clock) report(phase string, done, total int64) {
	c.enter(phase)
	if c.progress != nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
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
	c.endPhase()
	return c.phases, time.Since(c.started).Seconds()
}
