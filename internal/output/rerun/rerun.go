// Package rerun tells whether a job would append what an earlier one has, by
// their options and by the files that they read.
package rerun

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"mrfs/internal/base/host"
	"mrfs/internal/base/identity"
	"mrfs/internal/base/versioned"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

const stored = versioned.Format(1)

// A receipt is what one job leaves for those that may be its retry.
type receipt struct {
	// Work is a hash of all that decides which records the job makes of a file.
	Work  [sha256.Size]byte
	Files []*split.File
}

// A Guard is one job's [outputs.Receipts].
type Guard struct {
	// Receipt is the location to [Acknowledge], if the job's end calls for that.
	Receipt string

	store store.Store
	now   receipt
}

// NewGuard takes commands, the key of what the job does to its records.
func NewGuard(st store.Store, commands string, plan *split.Plan) *Guard {
	g := &Guard{store: st}
	for _, in := range plan.Inputs {
		commands += fmt.Sprintf(" %q %s", in.Name, identity.Of(in.Reader))
		g.now.Files = append(g.now.Files, in.Files...)
	}
	g.now.Work = sha256.Sum256([]byte(commands))
	return g
}

// Issue implements [outputs.Receipts].
func (g *Guard) Issue(loc string) ([]byte, error) {
	g.Receipt = loc
	return stored.Encode(g.now)
}

// Repeats implements [outputs.Receipts].
func (g *Guard) Repeats(loc string, data []byte) error {
	var earlier receipt
	if err := stored.Decode(data, &earlier); err != nil || earlier.Work != g.now.Work {
		return err
	}
	err := compare(g.store, earlier.Files, g.now.Files)
	if errors.Is(err, outputs.ErrCommitted) {
		g.Receipt = loc
	}
	return err
}

// Acknowledge removes a receipt, if loc is not empty, as the last act of a process that
// will exit 0. From then on the same job is a new one.
func Acknowledge(st store.Store, loc string, warn func(string)) {
	if loc == "" {
		return
	}
	if err := st.Remove(loc); err != nil && !errors.Is(err, fs.ErrNotExist) {
		warn(fmt.Sprintf("%v; the job has committed, but until that file is removed its next run counts as a retry", err))
	}
}

// Fingerprint tells a job from one with other options, or other versions of its files.
// former is as release 0.1.0 had it, with inode numbers even where a remount changes them.
func Fingerprint(options string, plan *split.Plan) (fingerprint, former string) {
	return hashJob(options, plan, func(f *split.File) uint64 { return host.LastingID(f.Stored().Path, f.ID) }),
		hashJob(options, plan, func(f *split.File) uint64 { return f.ID })
}

func hashJob(options string, plan *split.Plan, idOf func(*split.File) uint64) string {
	hash := sha256.New()
	fmt.Fprintln(hash, options)
	for _, in := range plan.Inputs {
		for _, f := range in.Files {
			fmt.Fprintf(hash, "%q %d %d %d%s\n", f.Path, idOf(f), f.Size, f.ModTime.UnixNano(), f.Version)
		}
	}
	return string(hash.Sum(nil))
}

// compare returns nil if the jobs read different records, [outputs.ErrCommitted]
// if the earlier one read all these files, and a refusal if it read only some.
func compare(st store.Store, earlier, now []*split.File) error {
	byPath, byID := map[string]*split.File{}, map[uint64]*split.File{}
	for _, f := range earlier {
		byPath[f.Path] = f
		if f.ID != 0 && f.Member == nil { // members share their archive's
			byID[f.ID] = f
		}
	}
	var read, grown, other *split.File // an example of each
	for _, f := range now {
		then := byPath[f.Path]
		same, err := onlyGrew(st, then, f)
		if renamed := byID[f.ID]; !same && err == nil && renamed != then && mayBeRenamed(renamed, f) {
			then = renamed
			same, err = onlyGrew(st, then, f)
		}
		switch {
		case err != nil:
			return err
		case same && f.Size > then.Size:
			read, grown = f, f
		case same:
			read = f
		case looksAlike(then, f):
			return fmt.Errorf("an earlier run of this job committed, and %s may be a copy of what it read; if so, leave it out", f.Path)
		default:
			other = f
		}
	}
	switch {
	case read == nil && len(earlier)+len(now) > 0:
		return nil
	case other != nil:
		return fmt.Errorf("an earlier run of this job committed the records of %s, but not those of %s; name only the new files", read.Path, other.Path)
	case grown != nil:
		return fmt.Errorf("%w; what %s has gained since is not in the result", outputs.ErrCommitted, grown.Path)
	}
	return outputs.ErrCommitted
}

// mayBeRenamed is for files with one id. Where a remount deals the ids out anew, that
// alone is no sign: the earlier file must have a sample to compare, or the same time.
func mayBeRenamed(then, now *split.File) bool {
	return then != nil && then.SameFile(now.Info) && (then.Sample != 0 || then.ModTime.Equal(now.ModTime) || !host.Renumbers(now.Stored().Path))
}

// onlyGrew reports whether a file still starts with all that it held then.
func onlyGrew(st store.Store, then, now *split.File) (bool, error) {
	if then == nil || !then.SameFile(now.Info) && !host.Renumbers(now.Stored().Path) {
		return false, nil
	}
	planned := *then
	planned.Path = now.Path
	err := split.NewOpener(st, nil).Check(&split.Plan{Inputs: []*split.InputPlan{{Files: []*split.File{&planned}}}})
	if errors.Is(err, split.ErrChanged) {
		return false, nil
	}
	return err == nil, err
}

// looksAlike is true of a file that a retried script has made again, or has touched.
func looksAlike(then, now *split.File) bool {
	return then != nil && now.Size > 0 && then.Size == now.Size && (then.Sample == now.Sample || then.Sample == 0 || now.Sample == 0)
}
