package pipes

import (
	"bufio"
	"bytes"
	"cmp"
	"context"

	"mrfs/internal/base/warning"
	"mrfs/split"
	"mrfs/store"
)

// Cat is [split.Opener.Cat] for a whole plan that streams pipes. It flushes
// their records as they come. The store is one that [Set.Wrap] returned.
func (s *Set) Cat(w *bufio.Writer, plan *split.Plan, st store.Store, warn func(string)) error {
	var said warning.Set
	warnOnce := func(message string) {
		if said.Add(message) {
			warn(message)
		}
	}
	var lastHeader []byte
	forFiles := split.NewOpener(st, warnOnce)
	write := func(next split.Split) error {
		opener := forFiles
		if s.Streams(next.Parts[0].File) {
			opener = split.NewOpener(st, warnOnce)
			defer s.Release(next)
		}
		header, err := opener.Header(next)
		switch {
		case err != nil:
			return err
		case header == nil || next.Reader.Header != "repeat":
		case lastHeader != nil && bytes.Equal(header.Value, lastHeader):
			next = next.WithoutHeader()
		default:
			lastHeader = append([]byte{}, header.Value...)
		}
		return cmp.Or(opener.Write(w, next), w.Flush())
	}
	for _, in := range plan.Inputs {
		for next, err := range s.splits(context.Background(), in, cutAtOnce) {
			if err == nil {
				err = write(next)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
