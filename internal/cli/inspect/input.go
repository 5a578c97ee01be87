// Package inspect shows where a plan's cuts fall, and why: as a browser on a
// terminal, or as plain text.
//
// It has no boundary rule of its own. It scans the ranges on each side of a cut
// as a split would, and describes what the reader gave.
package inspect

import (
	"os"
	"path"
	"sort"
	"strings"

	"mrfs/internal/cli/printable"
	"mrfs/internal/codec"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// An input is a plan arranged by file. It never changes; re-planning makes another.
type input struct {
	*split.InputPlan
	files   []*file
	byFile  map[*split.File]*file
	total   int64
	longest int64 // of the files' lengths
	cuts    int
	notes   []string
	// sizings are by block size. Under maps, to work one out adds up all the files.
	sizings map[int64]split.Sizing
	// sharedDir starts every file's path.
	sharedDir string
}

type file struct {
	*split.File
	index  int
	pieces []piece
	// cutsBefore counts those of the input's earlier files.
	cutsBefore int
}

// A piece is the stretch of a file that one split has.
type piece struct {
	split int
	reader.Range
}

func newInput(plan *split.InputPlan, st store.Store) *input {
	in := arrange(plan)
	in.notes = in.advice(st)
	return in
}

// arrange leaves the notes out.
func arrange(plan *split.InputPlan) *input {
	in := &input{InputPlan: plan, byFile: make(map[*split.File]*file, len(plan.Files)), total: plan.StoredSize(), sizings: map[int64]split.Sizing{}}
	for i, f := range plan.Files {
		in.files = append(in.files, &file{File: f, index: i})
		in.byFile[f] = in.files[i]
		if _, known := in.sizings[f.BlockSize]; !known {
			in.sizings[f.BlockSize] = plan.Sizing(f)
		}
	}
	for _, s := range plan.Splits {
		for _, p := range s.Parts {
			f := in.byFile[p.File]
			if last := len(f.pieces) - 1; last >= 0 && f.pieces[last].split == s.Index {
				f.pieces[last].End = p.End // combine has joined two chunks again
			} else {
				f.pieces = append(f.pieces, piece{s.Index, p.Range})
			}
		}
	}
	for _, f := range in.files {
		if f.index == 0 {
			in.sharedDir, _ = path.Split(f.Path)
		}
		for !strings.HasPrefix(f.Path, in.sharedDir) {
			in.sharedDir, _ = path.Split(in.sharedDir[:len(in.sharedDir)-1])
		}
		f.cutsBefore = in.cuts
		in.cuts += f.lastPiece()
		in.longest = max(in.longest, f.length())
	}
	return in
}

// byCount reports whether splits hold a number of records, whatever their size.
func (in *input) byCount() bool { return in.Reader.RecordsPerSplit() > 0 }

func (in *input) isContainer() bool { return in.Reader.Traits().Container }

// entry is where a container can be entered, as in "sync mark"; empty if it has no such thing.
func (in *input) entry() string { return in.Reader.Traits().Entry }

func (in *input) codec(f *file) string { return in.Reader.CodecOf(f.Path) }

// blockWord is what the codec of a file that can be cut calls its blocks.
func (in *input) blockWord(f *file) string { return codec.ByName(in.codec(f)).Unit }

// showingAll is the options under which headers and filtered records lie in a
// file like any other. A header below skipped lines is left out with them.
func (in *input) showingAll() reader.Options {
	opts := in.Reader
	opts.Filter, opts.Key = "", ""
	if opts.Skip == "" {
		opts.Header = ""
	}
	return opts
}

// headerRecords is how many of a file's first records, under showingAll, are its header.
func (in *input) headerRecords() int64 {
	o := in.Reader
	if o.IsText() && (o.Header == "repeat" || o.Header == "drop") && o.Skip == "" && o.HeaderMatch == "" {
		return 1
	}
	return 0
}

// recordLimit is how many of a file's first records, under showingAll, head leaves to be read.
// The file must have a piece.
func (in *input) recordLimit(f *file) int64 {
	if limit := f.pieces[0].Limit; limit > 0 {
		return min(limit, unlimited) + in.headerRecords()
	}
	return unlimited
}

// pieceOf finds the piece that owns a row.
func (in *input) pieceOf(f *file, r row) int {
	if in.byCount() {
		return f.countedPieceAt(r.start)
	}
	return f.pieceAt(r.anchor)
}

// grain is what + and - change: the records or the bytes of a split of this file.
func (in *input) grain(f *file) int64 {
	if in.byCount() {
		return in.Reader.RecordsPerSplit()
	}
	return in.sizings[f.BlockSize].Size
}

// regrained plans the same files again, as with --lines or --split-size.
func (in *input) regrained(st store.Store, grain int64) (*input, error) {
	plan := *in.InputPlan
	if in.byCount() {
		plan.Reader.Lines = grain
		// Counting records writes to the files' entries, which a look may be reading.
		plan.Files = make([]*split.File, len(in.Files))
		for i, f := range in.Files {
			plan.Files[i] = new(*f)
		}
	} else {
		plan.MinSplit, plan.MaxSplit, plan.Maps = grain, grain, 0
	}
	if err := plan.Cut(st); err != nil {
		return nil, err
	}
	return newInput(&plan, st), nil
}

// lastPiece is also the number of cuts in the file.
func (f *file) lastPiece() int { return max(len(f.pieces)-1, 0) }

// length is in the pieces' terms, which are decoded bytes if records were counted.
func (f *file) length() int64 {
	if len(f.pieces) == 0 {
		return 0
	}
	last := f.pieces[f.lastPiece()]
	return max(last.End, last.Until)
}

// pieceAt finds the nominal range that holds an offset.
func (f *file) pieceAt(offset int64) int {
	return max(sort.Search(len(f.pieces), func(i int) bool { return f.pieces[i].Start > offset })-1, 0)
}

// name is the path, from the working directory if it lies there.
func (f *file) name() string {
	dir, _ := os.Getwd()
	if name, below := strings.CutPrefix(f.Path, dir+"/"); below && dir != "" {
		return printable.String(name)
	}
	return printable.String(f.Path)
}

// A spot is a place to look at: the start of a piece, which for all but a file's
// first is a cut, or the file's end, which counts as the piece after its last.
type spot struct {
	in    *input
	file  *file
	piece int
	// asked: the place is the byte at offset, somewhere in the piece.
	asked  bool
	offset int64
	// hit, if set, is the record that was asked for.
	hit *hit
}

// firstSpot is the first cut, or failing that the first file. There must be one.
func (in *input) firstSpot() spot {
	for _, f := range in.files {
		if f.lastPiece() > 0 {
			return spot{in: in, file: f, piece: 1}
		}
	}
	return spot{in: in, file: in.files[0]}
}

func (in *input) spotOf(p split.Part) spot {
	f := in.byFile[p.File]
	at := spot{in: in, file: f, piece: f.pieceAt(p.Start)}
	if p.From != nil {
		at.piece = f.countedPieceAt(p.From.Offset)
	}
	return at
}

// countedPieceAt finds the run of records that holds a decoded offset.
func (f *file) countedPieceAt(offset int64) int {
	return min(sort.Search(len(f.pieces), func(i int) bool { return f.pieces[i].Until > offset }), f.lastPiece())
}

func (s spot) isStart() bool { return !s.asked && s.piece == 0 }
func (s spot) isEnd() bool   { return s.piece > 0 && s.piece == len(s.file.pieces) }
func (s spot) isCut() bool   { return !s.asked && !s.isStart() && !s.isEnd() }

// nominal is the spot's offset.
func (s spot) nominal() int64 {
	switch {
	case s.asked:
		return s.offset
	case s.isStart():
		return 0
	case s.isEnd():
		return s.file.length()
	}
	return s.file.pieces[s.piece].Start
}

// splitName names the split that has one of the file's pieces.
func (s spot) splitName(piece int) string {
	return printable.String(s.in.Splits[s.file.pieces[piece].split].Name)
}
