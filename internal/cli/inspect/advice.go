package inspect

import (
	"cmp"
	"fmt"
	"math/bits"
	"path"
	"slices"
	"strings"

	"mrfs/internal/cli/printable"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

const (
	// A split this many times the mean of the others is skew.
	skewFactor = 4
	// A swarm is this many files, each under this fraction of a split.
	swarmFiles, swarmFraction = 32, 4
)

// formula gives the rule that sizes a file's splits, and that rule with its numbers.
func (in *input) formula(f *file) (rule, filled string) {
	z := in.sizings[f.BlockSize]
	switch {
	case in.Head > 0:
		return "records = head", fmt.Sprint(in.Head)
	case in.byCount():
		return "records a split = lines", fmt.Sprint(in.Reader.RecordsPerSplit())
	case in.Reader.Traits().OneRecord:
		return "splits = files", fmt.Sprint(len(in.files))
	case in.Combine && in.MaxSplit > 0:
		return "split size = max-split", exactSize(z.Size) + ", filled from as many files as it takes"
	case in.Combine:
		return "split size = block", exactSize(z.Size) + ", filled from as many files as it takes"
	}
	least, limit, limitValue := "min-split", "max-split", exactSize(z.Limit)
	if z.Min > max(in.MinSplit, 1) {
		least = "sync interval"
	}
	if in.Maps > 0 {
		limit, limitValue = "total ÷ maps", fmt.Sprintf("%s ÷ %d", exactSize(in.total), in.Maps)
	}
	return fmt.Sprintf("split size = max(%s, min(%s, block))", least, limit),
		fmt.Sprintf("max(%s, min(%s, %s)) = %s", exactSize(z.Min), limitValue, exactSize(z.Block), exactSize(z.Size))
}

// advice is what the plan alone shows to be amiss, each with what helps.
func (in *input) advice(st store.Store) []string {
	if in.Head > 0 {
		return nil
	}
	notes := []string{in.unsplittableNote(), in.skewNote(), in.swarmNote(st), in.emptyNote()}
	if in.Reader.Filter != "" {
		notes = append(notes, "The filter moves no cut, so the records that it drops are shown too.")
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// obstacle is why a file cannot be cut, and how to remove it.
func (in *input) obstacle(f *file) (why, fix string) {
	onRequest := in.Reader
	onRequest.SplitCompressed = true
	switch codec := in.codec(f); {
	case in.Reader.Traits().OneRecord:
		return "a whole file is one record", ""
	case in.Reader.Decode != "":
		return "the command of --decode reads it from its start", "decode it into a file first"
	case f.Obstacle != "":
		why, fix, _ = strings.Cut(f.Obstacle, "; ")
		return why, cmp.Or(fix, "store it in smaller pieces")
	case f.Member != nil && !f.Member.Place.Seekable():
		return "in its archive it can be read only from its start", "extract it first"
	case !in.Reader.SplitCompressed && codec != "" && !in.Reader.Splittable(f.Path) && onRequest.Splittable(f.Path):
		return codec + " can be read only from its start", "add --split-compressed, or store it plain or as bzip2"
	case codec == "" || in.Reader.IsText() && (reader.Options{Codec: codec}).Splittable(f.Path):
		return "text that is not UTF-8 can be read only from its start", "convert it to UTF-8, or cut it by count with --lines"
	case in.Reader.IsText():
		return codec + " can be read only from its start", "store it plain or as bzip2, or cut it by count with --lines"
	default:
		return codec + " can be read only from its start", "store it uncompressed"
	}
}

func (in *input) isStuck(f *file) bool {
	return !f.Splittable && !in.byCount() && !in.Reader.Traits().OneRecord
}

func shortName(f *split.File) string { return printable.String(path.Base(f.Path)) }

func (in *input) unsplittableNote() string {
	var largest *file
	n := 0
	for _, f := range in.files {
		if in.isStuck(f) && f.Size > in.grain(f) {
			if n++; largest == nil || f.Size > largest.Size {
				largest = f
			}
		}
	}
	if n == 0 {
		return ""
	}
	who := fmt.Sprintf("%s (%s) stays whole", shortName(largest.File), size(largest.Size))
	if n > 1 {
		who = fmt.Sprintf("%s (%s) and %s stay whole", shortName(largest.File), size(largest.Size), count(n-1, "other file"))
	}
	why, fix := in.obstacle(largest)
	return fmt.Sprintf("Unsplittable: %s, as %s; %s.", who, why, fix)
}

func (in *input) skewNote() string {
	var largest split.Split
	var total, n int64
	for _, s := range in.Splits {
		if length := s.Length(); length > 0 {
			if total, n = total+length, n+1; length > largest.Length() {
				largest = s
			}
		}
	}
	// A short last split, as in a plan of just two, holds nobody up.
	if n < 2 || n == 2 && largest.Parts[0].File.Splittable && (len(in.files) == 1 || in.Combine) {
		return ""
	}
	mean := max((total-largest.Length())/(n-1), 1)
	if largest.Length() < skewFactor*mean {
		return ""
	}
	culprit := slices.MaxFunc(largest.Parts, func(a, b split.Part) int { return cmp.Compare(a.End-a.Start, b.End-b.Start) }).File
	var fix string
	switch even := exactSize(1 << bits.Len64(uint64(mean-1))); {
	case in.byCount():
		fix = "--split-size in place of --lines evens them out"
	case in.Reader.Traits().OneRecord:
		fix = "another --format could cut " + shortName(culprit)
	case !culprit.Splittable:
		fix = shortName(culprit) + " cannot be cut, but --combine --split-size " + exactSize(1<<bits.Len64(uint64(culprit.Size))/2) + " makes the others as large"
	case mean < in.Reader.MinSplit():
		fix = "--combine evens them out"
	default:
		fix = "--split-size " + even + " evens them out"
	}
	return fmt.Sprintf("Skew: %s has %s and the others %s on average; %s.", printable.String(largest.Name), size(largest.Length()), size(mean), fix)
}

func (in *input) swarmNote(st store.Store) string {
	if in.Combine || in.byCount() || len(in.files) < swarmFiles {
		return ""
	}
	small := in.grain(in.files[0]) / swarmFraction
	var n, total int64
	for _, f := range in.files {
		if f.Size < small {
			n, total = n+1, total+f.Size
		}
	}
	if n < swarmFiles || 2*n < int64(len(in.Splits)) {
		return ""
	}
	fix := "pack them into a SequenceFile, with --out-format sequence"
	if !in.Reader.Traits().OneRecord {
		combined := *in.InputPlan
		if combined.Combine = true; combined.Cut(st) != nil {
			return ""
		}
		fix = "--combine makes it " + count(len(combined.Splits), "split") + " in all"
	}
	return fmt.Sprintf("Small files: %s of %s on average take a split each; %s.", count(n, "file"), size(total/n), fix)
}

func (in *input) emptyNote() string {
	if o := in.Reader; o.Traits().Sized && in.cuts > 0 {
		if grain := in.grain(in.firstSpot().file); grain < o.RecordSize {
			return fmt.Sprintf("Empty splits: a record of %s spans several splits; use --split-size %s or more.", count(o.RecordSize, "byte"), exactSize(o.RecordSize))
		}
	}
	if in.Combine || in.byCount() || in.Reader.Traits().OneRecord {
		return ""
	}
	n := 0
	for _, f := range in.files {
		if f.Size == 0 {
			n++
		}
	}
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("Empty splits: %s of 0 bytes, with a split each; --combine folds them away.", count(n, "file"))
}
