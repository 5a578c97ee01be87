package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/dsnet/compress/bzip2"
	"pgregory.net/rapid"

	"mrfs/internal/cli/printable"
	"mrfs/internal/testing/conformance"
	"mrfs/split"
)

var shownCut = regexp.MustCompile(`nominal offset (\d+) → \D+(\d+) `)

// randomJob writes the file f, and gives the arguments that split it.
func randomJob(t *rapid.T) (data string, args []string) {
	flags := rapid.SampledFrom([]string{
		"", "--newline any", "--header repeat", "--format kv", "--delimiter ab", "--delimiter aa", "--record-start ^a",
		"--record-lines 2", "--format csv", "--record-size 3", "--combine", "--lines 2", "--lines 1 --header drop",
	}).Draw(t, "flags")
	tokens := []string{"a", "a", "b", ",", "\n", "\n", "\r\n", "\r", "\t", "雪", "\x1b", "\xff", ",\"x\ny\","}
	data = rapid.SampledFrom([]string{"", "", "\ufeff"}).Draw(t, "mark") +
		strings.Join(rapid.SliceOfN(rapid.SampledFrom(tokens), 1, 60).Draw(t, "data"), "")
	if strings.Contains(flags, "record-size") {
		data += "..."[len(data)%3:]
	}
	if strings.Contains(flags, "record-lines") {
		data = strings.ReplaceAll(data, "\r", "") + "\n"
		data += "\n"[:strings.Count(data, "\n")%2]
	}
	if !strings.Contains(flags, "--lines") {
		flags += fmt.Sprint(" --split-size ", rapid.IntRange(1, 24).Draw(t, "size"))
	}
	must(t, os.WriteFile("f", []byte(data), 0o644))
	return data, strings.Fields("f " + flags)
}

// The offsets on view are those that a full read of the split finds, and the pointer is under the cut's byte.
func TestShownCutIsTheRealBoundary(t *testing.T) {
	t.Chdir(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		data, args := randomJob(t)
		plan := planOf(t, args...)
		splits := plan.Inputs[0].Splits
		if len(splits) < 2 {
			return
		}
		s := splits[rapid.IntRange(1, len(splits)-1).Draw(t, "split")]
		measured, err := split.NewOpener(local, nil).Measure(s)
		must(t, err)
		text, err := printed(plan, s.Index, 400, Options{local, rapid.IntRange(0, 3).Draw(t, "context")})
		must(t, err)

		part := measured.Parts[0]
		if got := shownCut.FindStringSubmatch(text); got == nil || got[1] != fmt.Sprint(part.Start) || got[2] != fmt.Sprint(*part.From) {
			t.Fatalf("the split starts at %d, and its records at %d:\n%s", part.Start, *part.From, text)
		}
		if len(s.Parts) == 1 && strings.Contains(text, ", and is empty") != (*measured.Records == 0) {
			t.Fatalf("the split has %d records:\n%s", *measured.Records, text)
		}
		lines := strings.Split(text, "\n")
		below := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, fmt.Sprint("▲ cut at ", part.Start)) })
		if below < 0 {
			if *part.From < int64(len(data)) {
				t.Fatalf("no byte is marked:\n%s", text)
			}
			return
		}
		lead, _, _ := strings.Cut(lines[below], "▲")
		rest := cmp.Or(data[part.Start:*part.From], data[part.Start:]) // of the record
		if marked := ansi.TruncateLeftWc(lines[below-1], columns(lead), ""); []rune(marked)[0] != []rune(printable.String(rest))[0] {
			t.Fatalf("the pointer is not under %q:\n%s", data[part.Start], text)
		}
	})
}

// anchorsOf reads a split through, and gives its records' anchors in one file.
func anchorsOf(t failer, opener *split.Opener, s split.Split, file *split.File) (anchors []int64) {
	for _, part := range s.Parts {
		if part.File != file {
			continue
		}
		f, release, err := opener.OpenFile(s, part)
		must(t, err)
		defer release()
		scan, err := f.Scan(part.Range)
		must(t, err)
		defer scan.Close()
		for rec, err := scan.Next(); !errors.Is(err, io.EOF); rec, err = scan.Next() {
			must(t, err)
			anchors = append(anchors, rec.Anchor)
		}
	}
	return anchors
}

// In the cases recorded from Hadoop, the records beside a cut are given to the splits that read them.
func TestRecordsGoToTheSplitsThatReadThem(t *testing.T) {
	t.Chdir(conformance.DataDir())
	for _, c := range conformance.Cases(t) {
		if c.Error != "" || c.Options["filter"] != "" {
			continue
		}
		plan, err := split.NewPlan(local, []split.Input{c.Input(t)})
		must(t, err)
		in := newInput(plan.Inputs[0], local)
		spots, _, _ := in.firstSpots()
		// Of the large files, one SequenceFile will do.
		if len(spots) == 0 || in.total > 32<<10 && !strings.HasSuffix(c.Paths, "block-lz4.seq") {
			continue
		}
		t.Run(c.Name, func(t *testing.T) { checkOwners(t, spots[len(spots)/2]) })
	}
}

// Each few bytes are a bzip2 stream, so that blocks start at every kind of place.
func TestRecordsAcrossBzip2Blocks(t *testing.T) {
	t.Chdir(t.TempDir())
	var packed bytes.Buffer
	w, err := bzip2.NewWriter(&packed, &bzip2.WriterConfig{Level: 1})
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		data, args := randomJob(t)
		packed.Reset()
		for block := range slices.Chunk([]byte(data), max(rapid.IntRange(1, 9).Draw(t, "block"), len(data)/5)) {
			must(t, w.Reset(&packed))
			_, err := w.Write(block)
			must(t, errors.Join(err, w.Close()))
		}
		must(t, os.WriteFile("f.bz2", packed.Bytes(), 0o644))
		args[0] = "f.bz2"
		if spots, _, _ := newInput(planOf(t, args...).Inputs[0], local).firstSpots(); len(spots) > 0 {
			checkOwners(t, spots[rapid.IntRange(0, len(spots)-1).Draw(t, "spot")])
		}
	})
}

// checkOwners holds the record on each side of a spot to a full read of its split.
func checkOwners(t failer, at spot) {
	s := newLooker(local, nil).look(context.Background(), at, 1)
	must(t, s.err)
	view := strings.Join(slices.Concat(s.facts(100), s.records(1, 100, true), s.verdict(100)), "\n")
	opener := split.NewOpener(local, nil)
	read := func(r row) []int64 {
		return anchorsOf(t, opener, s.in.Splits[s.file.pieces[r.piece].split], s.file.File)
	}
	for _, r := range s.before {
		if anchors := read(r); !r.header && (r.piece >= s.piece || len(anchors) == 0 || anchors[len(anchors)-1] != r.anchor) {
			t.Fatalf("the record at %d is not the last of %s:\n%s", r.start, s.splitName(r.piece), view)
		}
	}
	for _, r := range s.after {
		if anchors := read(r); !r.header && (r.piece < s.piece || len(anchors) == 0 || anchors[0] != r.anchor) {
			t.Fatalf("the record at %d is not the first of %s:\n%s", r.start, s.splitName(r.piece), view)
		}
	}
	if s.isCut() && len(s.before) == 0 {
		t.Fatalf("no record is shown before the cut:\n%s", view)
	}
}
