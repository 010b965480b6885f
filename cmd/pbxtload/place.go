package main

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/pbxtload/pbxtload/ingest"
)

// placeFlags open places as the flags of a command say.
type placeFlags struct {
	reading ingest.Reading
	*storeReader
}

func addPlaceFlags(flags *pflag.FlagSet) *placeFlags {
	f := &placeFlags{}
	addReadingFlags(flags, &f.reading)
	f.storeReader = addStoreFlags(flags)
	return f
}

// usePlaces opens a place for each list of names, calls use, and closes them. --at is for the first.
func (s *session) usePlaces(ctx context.Context, f *placeFlags, names [][]string, use func([]*ingest.Place) error) (err error) {
	budget, err := f.apply()
	if err != nil {
		return err
	}
	progress := s.startProgress()
	defer progress.stop()
	o := ingest.PlaceOptions{Reading: f.reading, Stdin: s.stdin, At: f.at, Workers: budget.Workers, Memory: budget.Memory, Notify: progress.note}
	if progress.terminal {
		o.Progress = progress.report
	}
	places := make([]*ingest.Place, len(names))
	for i := range names {
		if places[i], err = ingest.OpenPlace(ctx, o, names[i]...); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, places[i].Close()) }()
		if o.At = nil; places[i].IsInput() {
			signal.Ignore(syscall.SIGPIPE) // it would end the program with the temporary store still there
		}
	}
	return use(places)
}
