package runner

import (
	"context"
	"errors"
	"fmt"
	"io"

	"mrfs/internal/mapreduce/shell"
)

// This file is the option skip-bad. A map task whose mapper has failed for good
// gets one more attempt, which sifts: it runs the mapper on halves of the split
// until it has the records that fail alone, and then maps the others.

// A sieve is a sifting attempt's records, and those of them that it found bad.
type sieve struct {
	*recordFile
	bad []int64 // in order
}

// A stretch is the records numbered from one up to, and not including, another.
type stretch struct{ from, to int64 }

// rest returns the stretches between the bad records.
func (s *sieve) rest() (stretches []stretch) {
	from := int64(0)
	for _, bad := range s.bad {
		stretches, from = append(stretches, stretch{from, bad}), bad+1
	}
	return append(stretches, stretch{from, s.count})
}

var (
	errFailsOnNothing = errors.New("the mapper also fails on no input, so there is no record to skip")
	errNoSingleRecord = errors.New("the mapper fails on no single record, so there is none to skip")
	errTooManyBad     = errors.New("too many bad records")
)

// sift finds the bad records, and notes them in the attempt's result.
func (a *attempt) sift(ctx context.Context) error {
	records, err := newRecordFile(ctx, a.opener, *a.task.Split, a.Tmp)
	if err != nil {
		return err
	}
	a.sieve = &sieve{recordFile: records}
	fails, err := a.trial(ctx, stretch{})
	switch {
	case err != nil:
		return err
	case fails:
		return errFailsOnNothing
	}
	err = a.halve(ctx, stretch{0, records.count})
	tooMany := errors.Is(err, errTooManyBad)
	if err != nil && !tooMany {
		return err
	}
	if tooMany { // Only the one past the limit is named.
		a.sieve.bad = a.sieve.bad[len(a.sieve.bad)-1:]
	}
	if a.result.Skipped, err = a.describeBad(ctx); err != nil {
		return err
	}
	if tooMany {
		return tooManyBad(a.MostBad, a.result.Skipped[0])
	}
	return nil
}

// halve finds the bad records in a stretch that must have some. Where the first
// half passes, the second need not be tried, but each record that it blames has
// failed by itself.
func (a *attempt) halve(ctx context.Context, s stretch) error {
	if s.to-s.from <= 1 {
		return a.blame(ctx, s)
	}
	middle := s.from + (s.to-s.from)/2
	first, second := stretch{s.from, middle}, stretch{middle, s.to}
	fails, err := a.trial(ctx, first)
	if err != nil {
		return err
	}
	if fails {
		if err := a.halve(ctx, first); err != nil {
			return err
		}
		if fails, err = a.trial(ctx, second); err != nil || !fails {
			return err
		}
	}
	return a.halve(ctx, second)
}

// blame tries a record once more, so that one chance failure does not cost it.
func (a *attempt) blame(ctx context.Context, one stretch) error {
	fails, err := a.trial(ctx, one)
	switch {
	case err != nil:
		return err
	case !fails || one.from == one.to:
		return errNoSingleRecord
	}
	a.sieve.bad = append(a.sieve.bad, one.from)
	if len(a.sieve.bad) > a.task.MaySkip {
		return errTooManyBad
	}
	return nil
}

// trial runs the mapper on some records, and keeps nothing that it writes or counts.
func (a *attempt) trial(ctx context.Context, records stretch) (fails bool, err error) {
	trial, silent := a.newAttempt(a.task), *a.worker
	silent.warn = func(string) {}
	trial.worker = &silent
	trial.log.onStatus = func(string) {}
	if trial.files, err = a.Outputs.Begin(a.store, a.Tmp, a.task.name()); err != nil {
		return false, err
	}
	defer trial.files.Abort()
	a.log.onStatus(fmt.Sprintf("looking for bad records among its %d to %d", records.from+1, records.to))
	limited, cancel := a.limitTime(ctx)
	defer cancel()
	err = trial.command(limited, a.mapper(), func(stdin *shell.Stdin) error { return a.sieve.feed(stdin, records) }, io.Discard)
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if errors.As(err, new(commandFailure)) {
		return true, nil
	}
	return false, err
}

func tooManyBad(most int, last skippedRecord) error {
	if most == 0 {
		return fmt.Errorf("the mapper fails on the record at %s; --skip-bad N goes on without up to N such records", last)
	}
	return fmt.Errorf("the mapper fails on more than the %s that --skip-bad allows, such as the one at %s; raise it, or mend the mapper",
		count(most, "record"), last)
}
