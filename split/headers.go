package split

import (
	"fmt"
	"slices"
	"strings"

	"mrfs/internal/base/warning"
	"mrfs/reader"
)

// Columns are the names in the header of an input's first file. Whoever reads
// another of its files compares them, so planning need not open every file.
type Columns struct {
	Path  string
	Names []string
}

// firstColumns reads the first file's header, so that doubts about it are the plan's.
// One that cannot be read is for the file's reader to report. Under table nothing is
// compared, since a mapper may mend the difference.
func (p *InputPlan) firstColumns(first *File, src *source, warn func(string)) *Columns {
	if p.Reader.Header == "" || p.Reader.Header == "none" {
		return nil
	}
	header, _ := src.reader(p.Reader, warn).Header()
	if header == nil || header.Names == nil || len(p.Files) < 2 || p.Reader.Table {
		return nil
	}
	return &Columns{first.Path, header.Names}
}

// compareHeader warns if the open file of a part has other columns than its input's first.
func (o *Opener) compareHeader(s Split, p Part, f *openFile) {
	if s.Columns == nil {
		return
	}
	header, _ := f.Header()
	if header == nil || slices.Equal(header.Names, s.Columns.Names) {
		return
	}
	problem := fmt.Sprintf("its columns, %.200q, differ from those of %s, %.200q",
		strings.Join(header.Names, ","), s.Columns.Path, strings.Join(s.Columns.Names, ","))
	o.warnOnce(warning.At(p.File.Path, "offset 0", problem, "with --table, a mapper can find its columns by name, and differing results are refused"))
}

// Headless warns of the first file of rows that is cut into several splits while
// the option header is not given, since only its first split can have the header.
// It is empty if there is none.
func (p *Plan) Headless() string {
	for _, in := range p.Inputs {
		if in.Reader.Header != "" || !in.Reader.Traits().Columns {
			continue
		}
		for _, s := range in.Splits {
			for _, part := range s.Parts {
				if part.Start > 0 {
					return warning.At(part.File.Path, fmt.Sprint("offset ", part.Start), "this CSV file is cut into several splits, and only the first has its header",
						"add --table, or --header with repeat, drop or none")
				}
			}
		}
	}
	return ""
}

// Dialect is what a job's tools are expected to write: that of the first input whose
// rows may hold line ends, or else of the first that has one.
func (p *Plan) Dialect() (first reader.Dialect) {
	for _, in := range p.Inputs {
		switch d := in.Dialect; {
		case d.Input.Separator != "" && !d.Input.OneLine:
			return d
		case first == reader.Dialect{}:
			first = d
		}
	}
	return first
}
