// Package parallel spreads work over goroutines in ways whose outcome, errors
// included, does not depend on their number.
package parallel

import (
	"context"
	"sync"
)

// Each calls do for every i from 0 to n-1, on at most workers goroutines, which are
// numbered from 0. Items are started in order, and none is started after a failure.
// It returns the error of the lowest i, once all calls have returned.
func Each(ctx context.Context, workers, n int, do func(worker, i int) error) error {
	items := &itemQueue{end: n}
	work := func(worker int) {
		for i, ok := items.take(); ok; i, ok = items.take() {
			err := ctx.Err()
			if err == nil {
				err = do(worker, i)
			}
			if err != nil {
				items.fail(i, err)
			}
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < min(workers, n); worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
	return items.err
}

// itemQueue hands out the numbers below end, which a failure lowers.
type itemQueue struct {
	mutex     sync.Mutex
	next, end int
	err       error
}

func (q *itemQueue) take() (int, bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.next++
	return q.next - 1, q.next <= q.end
}

func (q *itemQueue) fail(i int, err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if i < q.end {
		q.end, q.err = i, err
	}
}
