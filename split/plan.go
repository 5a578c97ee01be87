package split

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"mrfs/internal/base/warning"
	"mrfs/reader"
	"mrfs/store"
)

// maxSplits is the most splits that one input may have.
const maxSplits = 2_000_000

// A Plan is the splits of a job's inputs.
type Plan struct {
	Inputs   []*InputPlan
	Warnings []string
	// Ledger is set by a caller that is to commit it with the result. It covers all inputs.
	Ledger []byte
}

// An InputPlan is one input's files and splits.
type InputPlan struct {
	// Input has its format resolved, and its Ledger as it is to be once the splits are read.
	Input
	Files  []*File
	Splits []Split
	// Access is that of the first non-empty file.
	Access reader.Access
	// Guesses tell what planning guessed from that file beside the format, each as "WHAT, by WHICH SIGN".
	Guesses []string
	// Dialect is that file's too.
	Dialect reader.Dialect `identity:"-"`
	// Columns is nil unless the headers of its files are to be compared.
	Columns *Columns `identity:"-"`
	// Waiting lists the files whose unfinished last record OnlyNew leaves to a later job.
	Waiting []string `identity:"-"`
	// firstSplit is the number in the first split's name.
	firstSplit int
}

// A File is an input file as the plan found it.
type File struct {
	store.Info
	// Sample is a hash of the bytes at both ends, or 0 if none was taken.
	Sample uint64
	// Splittable files are cut by size; any other is one split.
	Splittable bool
	// Obstacle says why a file is not Splittable, if that is a surprise. See [reader.File.Obstacle].
	Obstacle string `identity:"-"`
	// Member is nil unless the file lies in an archive.
	Member *Member
	// Under OnlyNew, Earlier is how much of its content has been read before, and
	// Live says that more may be written, so that an unfinished last record is left out.
	Earlier int64
	Live    bool
}

// A Split holds all that it takes to read it.
type Split struct {
	Input string
	Index int
	Name  string
	// Parts are read in order. Only a combined split has several.
	Parts  []Part
	Reader *reader.Options
	// Columns are those of its input.
	Columns *Columns `identity:"-"`
}

// A Part is a file's nominal range.
type Part struct {
	File *File
	reader.Range
}

// Length is the sum of the parts' nominal lengths.
func (s Split) Length() (n int64) {
	for _, p := range s.Parts {
		n += p.End - p.Start
	}
	return n
}

// start is the stored offset from which f is cut.
func (f *File) start() int64 {
	if f.Splittable {
		return f.Earlier
	}
	return 0
}

// StoredSize is the sum of the files' sizes, less what OnlyNew passes over.
func (p *InputPlan) StoredSize() (n int64) {
	for _, f := range p.Files {
		n += f.Size - f.start()
	}
	return n
}

// Splits returns the splits of all inputs, in order.
func (p *Plan) Splits() []Split {
	var all []Split
	for _, in := range p.Inputs {
		all = append(all, in.Splits...)
	}
	return all
}

// Paths returns the locations of all input files.
func (p *Plan) Paths() []string {
	var all []string
	for _, in := range p.Inputs {
		for _, f := range in.Files {
			all = append(all, f.Path)
		}
	}
	return all
}

// NewPlan lists the inputs and cuts them. Unless the option lines makes it count
// records, it reads only the start of each input and a few samples.
func NewPlan(st store.Store, inputs []Input) (*Plan, error) {
	st = withArchives(st)
	plan := &Plan{}
	var warned warning.Set
	warn := func(message string) {
		if warned.Add(message) {
			plan.Warnings = append(plan.Warnings, message)
		}
	}
	warnf := func(format string, args ...any) { warn(fmt.Sprintf(format, args...)) }
	for _, in := range inputs {
		if len(in.Paths) == 0 {
			return nil, OptionError{fmt.Errorf("input %s has no paths", in.Name)}
		}
		if err := in.Validate(); err != nil {
			return nil, err
		}
		sifter, err := newSifter(st, in)
		if err != nil {
			return nil, err
		}
		files, err := listFiles(st, &in, sifter, warnf)
		if err != nil {
			return nil, err
		}
		p := &InputPlan{Input: in, Files: files}
		if err := sifter.recallGuess(&p.Reader); err != nil {
			return nil, err
		}
		if err := p.detect(st, in.Reader, warn); err != nil {
			return nil, err
		}
		if err := sifter.sift(p, warn); err != nil {
			return nil, err
		}
		if err := p.findObstacles(st); err != nil {
			return nil, err
		}
		p.doubtColumns(st, warn)
		p.warnOfObstacles(warn)
		sampleRecent(st, p.Files)
		if err := p.Cut(st); err != nil {
			return nil, err
		}
		if err := cmp.Or(p.warnOfCuts(st, warn), sifter.finish(p)); err != nil {
			return nil, err
		}
		plan.Inputs = append(plan.Inputs, p)
	}
	return plan, nil
}

// firstFile is the first that is not empty, or a blank if there are no files.
func (p *InputPlan) firstFile() *File {
	if len(p.Files) == 0 {
		return &File{}
	}
	return p.Files[max(slices.IndexFunc(p.Files, func(f *File) bool { return f.Size > 0 }), 0)]
}

// detect learns the format, and what else the first non-empty file tells. The options
// as they were given choose the formats of archives' members.
func (p *InputPlan) detect(st store.Store, given reader.Options, warn func(string)) error {
	first := p.firstFile()
	src := newSource(st, first)
	if first.Size > 0 {
		if err := src.open(); err != nil {
			return err
		}
		defer src.close()
	}
	sample := src.forReader(warn)
	sample.Guessed = func(guess string) { p.Guesses = append(p.Guesses, guess) }
	var err error
	if p.Reader, err = reader.Detect(sample, p.Reader); err != nil {
		return err
	}
	if err := p.Validate(); err != nil {
		return err
	}
	p.detectMembers(given)
	for _, f := range p.Files {
		f.Splittable = p.Reader.Splittable(f.Path) && !f.streams()
	}
	if first.Size == 0 {
		return nil
	}
	first.Sample = src.sample
	glance, err := reader.NewFile(sample, p.Reader).Glance()
	p.Dialect, p.Columns = glance.Dialect, p.firstColumns(first, src, warn)
	p.Access, first.Splittable = glance.Access, first.Splittable && !glance.Transcoded
	if first.streams() {
		p.Access = reader.Decoded
	}
	return err
}

// warnOfCuts looks at the first file that is cut, since an input's files are mostly of one kind.
func (p *InputPlan) warnOfCuts(st store.Store, warn func(string)) error {
	for _, s := range p.Splits {
		if part := s.Parts[0]; part.Start > 0 {
			return newSource(st, part.File).reader(p.Reader, warn).WarnOfCuts()
		}
	}
	return nil
}

// Cut replaces the splits with those that the input's options now give.
func (p *InputPlan) Cut(st store.Store) error {
	st = withArchives(st)
	var groups [][]Part
	var err error
	switch {
	case p.Head > 0:
		groups, err = p.cutHead(st)
	case p.Reader.RecordsPerSplit() > 0:
		groups, err = p.cutByRecords(st)
	case p.Combine:
		groups, err = p.combine()
	default:
		groups, err = p.cutBySize()
	}
	if err != nil {
		return err
	}
	width := max(5, len(strconv.Itoa(p.firstSplit+len(groups)-1)))
	p.Splits = make([]Split, len(groups))
	for i, parts := range groups {
		name := fmt.Sprintf("split-%0*d%s", width, p.firstSplit+i, p.Suffix)
		p.Splits[i] = Split{Input: p.Name, Index: i, Name: name, Parts: parts, Reader: &p.Reader, Columns: p.Columns}
	}
	return nil
}

func (p *InputPlan) tooManySplits(fix string) error {
	return fmt.Errorf("input %s would have more than %d splits; raise %s", p.Name, maxSplits, fix)
}

func (p *InputPlan) cutByRecords(st store.Store) ([][]Part, error) {
	var groups [][]Part
	cut := func(f *File) error {
		src := newSource(st, f)
		if err := src.open(); err != nil {
			return err
		}
		defer src.close()
		f.Sample = src.sample
		for r, err := range src.reader(p.Reader, nil).Runs(p.Reader.RecordsPerSplit()) {
			if err != nil {
				return err
			}
			if len(groups) == maxSplits {
				return p.tooManySplits("--lines")
			}
			groups = append(groups, []Part{{f, r}})
		}
		return nil
	}
	for _, f := range p.Files {
		if err := cut(f); err != nil {
			return nil, err
		}
	}
	return groups, nil
}
