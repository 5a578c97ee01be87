package split

import (
	"cmp"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"mrfs/internal/input/ledger"
	"mrfs/reader"
	"mrfs/store"
)

// A sifter plans an input under only-new. It first drops the files that a listing shows
// to be as they were, and then looks into the others to find where each goes on. A nil
// sifter, which is an ordinary input's, does nothing.
type sifter struct {
	store  store.Store
	past   ledger.Input
	survey *ledger.Survey
	// listing has all of the input's files, and waiting those whose last record is not whole.
	listing []store.Info
	waiting []string
}

func newSifter(st store.Store, in Input) (*sifter, error) {
	if !in.OnlyNew {
		return nil, nil
	}
	past, err := ledger.DecodeInput(in.Ledger)
	if err != nil {
		return nil, fmt.Errorf("what was read of input %s: %w", in.Name, err)
	}
	decoding := fmt.Sprintf("encoding %q, decode %q", in.Reader.Encoding, in.Reader.Decode)
	if len(past.Entries) > 0 && past.Decoding != decoding {
		return nil, fmt.Errorf("input %s was read with %s, and its files would not be known otherwise; keep those options, or write to another directory", in.Name, past.Decoding)
	}
	past.Decoding = decoding
	return &sifter{store: st, past: past}, nil
}

// recallGuess resolves the format auto as if the first job's first file were this job's too.
// Options that bear on the format, such as lines, may differ from job to job.
func (s *sifter) recallGuess(o *reader.Options) error {
	if s == nil || s.past.Guess == (ledger.Guess{}) || cmp.Or(o.Format, "auto") != "auto" {
		return nil
	}
	byName, err := reader.Detect(reader.Source{Name: s.past.Guess.File}, *o)
	o.Format, o.Guessed = cmp.Or(s.past.Guess.Container, byName.Format), true
	o.RecordStart, o.RecordLines = byName.RecordStart, byName.RecordLines
	return err
}

func guessOf(p *InputPlan) ledger.Guess {
	if p.Reader.Traits().Container {
		return ledger.Guess{Container: p.Reader.Format}
	}
	return ledger.Guess{File: p.firstFile().Path}
}

// dropUnchanged leaves in each glob's matches only the files that may hold something new. It opens none.
func (s *sifter) dropUnchanged(matches [][]store.Info) {
	if s == nil {
		return
	}
	s.listing = joined(matches)
	var changed []store.Info
	s.survey, changed, s.waiting = ledger.NewSurvey(s.past.Entries, s.listing)
	for i, some := range matches {
		matches[i] = nil
		for _, info := range some {
			if len(changed) > 0 && changed[0].Path == info.Path { // They are in the listing's order.
				matches[i], changed = append(matches[i], info), changed[1:]
			}
		}
	}
}

// sift leaves p, whose format is known, with only the files that hold new records.
func (s *sifter) sift(p *InputPlan, warn func(string)) error {
	if s == nil {
		return nil
	}
	if p.Reader.Guessed && p.StoredSize() > 0 && s.past.Guess == (ledger.Guess{}) {
		s.past.Guess = guessOf(p)
	}
	if err := s.awaitRotation(p); err != nil {
		return err
	}
	findings := make([]*ledger.Finding, len(p.Files))
	err := s.eachFile(p, func(i int, f *File) (err error) {
		findings[i], err = s.compare(f, p.Reader)
		return err
	})
	if err != nil {
		return err
	}
	s.survey.Assign(findings)
	if err := s.eachFile(p, func(i int, f *File) error { return s.measure(f, p.Reader, findings[i]) }); err != nil {
		return err
	}
	var files []*File
	for i, f := range p.Files {
		found := findings[i]
		isEmptyRecord := p.Reader.Traits().OneRecord && f.Size == 0 && !s.survey.Knows(found.Stamp.File)
		if found.Content.Length > found.Earlier.Length || isEmptyRecord {
			files = append(files, f)
		}
		if f.Live && f.Size > 0 && found.Content.Length == 0 && p.Reader.Traits().Document {
			// No task will read it, and so none would warn that the option element matches nothing.
			if _, err := newSource(s.store, f).reader(p.Reader, warn).End(); err != nil {
				return err
			}
		}
		if found.Waiting {
			s.waiting = append(s.waiting, f.Path)
		}
	}
	p.Files, p.Waiting, p.firstSplit = files, s.waiting, s.past.Splits
	s.past.Entries = s.survey.Entries(findings)
	return nil
}

// finish gives p, which is cut, the ledger that holds once its splits are read.
func (s *sifter) finish(p *InputPlan) (err error) {
	if s == nil {
		return nil
	}
	s.past.Splits += len(p.Splits)
	p.Ledger, err = s.past.Encode()
	return err
}

// eachFile visits several files at once, but an archive's members in their order, as they may share a decoder.
func (s *sifter) eachFile(p *InputPlan, visit func(i int, f *File) error) error {
	var group errgroup.Group
	group.SetLimit(max(runtime.GOMAXPROCS(0), 8))
	for start, end := 0, 0; start < len(p.Files); start = end {
		for end < len(p.Files) && p.Files[end].Stored() == p.Files[start].Stored() {
			end++
		}
		from, to := start, end
		group.Go(func() (err error) {
			for i := from; i < to && err == nil; i++ {
				err = visit(i, p.Files[i])
			}
			return err
		})
	}
	return group.Wait()
}

// withContent calls use with f open. From then on the job is held to the bytes that use saw.
func (s *sifter) withContent(f *File, o reader.Options, use func(*source, *reader.File, *ledger.Sampler) error) error {
	src := newSource(s.store, f)
	if err := src.open(); err != nil {
		return err
	}
	defer src.close()
	f.Sample = src.sample
	file := src.reader(o, nil)
	if _, err := file.Access(); err != nil {
		return err
	}
	glance, err := file.Glance()
	if err != nil {
		return err
	}
	// Only a file that is stored as it is read can be entered where the last job stopped.
	seeks := !isPacked(f, o) && !glance.Transcoded
	f.Splittable = f.Splittable && (f.Earlier == 0 || seeks && !o.Traits().Container)
	content, err := ledger.NewSampler(file.Content, seeks)
	if err != nil {
		return err
	}
	defer content.Close()
	return use(src, file, content)
}

func isPacked(f *File, o reader.Options) bool { return f.Member != nil || o.CodecOf(f.Path) != "" }

// compare finds the entries that f may continue. A packed file is measured in the same pass.
func (s *sifter) compare(f *File, o reader.Options) (*ledger.Finding, error) {
	stored := f.Stored()
	found := &ledger.Finding{Entry: ledger.Entry{Stamp: ledger.StampOf(stored.Info), Member: f.Path[len(stored.Path):], Packed: isPacked(f, o)}}
	f.Live = !found.Packed
	if f.Size == 0 && o.Decode == "" || f.Live && len(s.past.Entries) == 0 {
		return found, nil
	}
	return found, s.withContent(f, o, func(_ *source, _ *reader.File, content *ledger.Sampler) (err error) {
		if err = s.survey.Compare(found, content); err == nil && found.Packed {
			found.Content, err = content.All()
		}
		return err
	})
}

// measure sets where f is read from, and finds how far it will have been read.
func (s *sifter) measure(f *File, o reader.Options, found *ledger.Finding) error {
	if !o.Traits().OneRecord { // which is another record if it has grown
		f.Earlier = found.Earlier.Length
	}
	if found.Packed || f.Size == 0 {
		f.Splittable = f.Splittable && f.Earlier == 0
		return nil
	}
	return s.withContent(f, o, func(src *source, file *reader.File, content *ledger.Sampler) error {
		end, err := file.End()
		if err != nil {
			return err
		}
		found.Waiting = src.lastRecord.Load() == lastRecordDropped
		found.Content, err = content.Prefix(end)
		return err
	})
}
