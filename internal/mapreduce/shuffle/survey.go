package shuffle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mrfs/internal/format/dialect"
)

// Notes are what one [Mapper] saw that the job must know.
type Notes struct {
	// Header is that of its rows, under Table.
	Header dialect.Header
	// Widest is the highest field that a line was seen to have.
	Widest int
	// Weight is the size of its records, under TotalOrder.
	Weight uint64
	// Warnings each tell of a problem and, after a semicolon, the option that helps.
	Warnings []string
}

// A Survey gathers the Notes of all of a job's mappers. Its zero value has none.
type Survey struct {
	headers dialect.Agreement
	widest  int
	weight  uint64
}

// Add fails if this writer's header differs from the others'.
func (s *Survey) Add(n Notes, writer string) error {
	s.widest, s.weight = max(s.widest, n.Widest), s.weight+n.Weight
	return s.headers.Add(n.Header, writer)
}

// Header is the one that all writers agree on.
func (s *Survey) Header() dialect.Header { return s.headers.Header }

// Warning tells of a field that the options name and no line has, or is empty.
func (s *Survey) Warning(o Options) string {
	if s.widest == 0 || o.Table {
		return ""
	}
	terms, _ := parseSort(o.Sort, false)
	option, field := "--sort", 0
	if i := slices.IndexFunc(terms, func(t sortTerm) bool { return t.field > s.widest }); i >= 0 {
		field = terms[i].field
	}
	if o.ByColumns() {
		if c, err := o.findColumns(dialect.Header{Dialect: tabs}, nil); err == nil && c.last >= s.widest {
			option, field = "--key-by", c.last+1
			if c.last == c.value {
				option = "--reduce"
			}
		}
	}
	if field == 0 {
		return ""
	}
	return fmt.Sprintf("%s names field %d, which no line has, so it is empty in all; TAB parts the fields of a line, and --table gives the columns of a CSV", option, field)
}

var errNotSurveyed = errors.New("the shuffle's map side has not been surveyed")

// A Plan is what the reduce side must know of all the map files.
type Plan struct {
	Header dialect.Header
	// Cuts are the sort keys at which the second and later parts of a total order
	// start. Parts past the last cut are empty.
	Cuts [][]byte
	// CutsKey is a checksum of them, or 0 if there are none.
	CutsKey uint32
}

// Plan concludes the survey of these map files. Memory and tmp are as for [Merge].
func (s *Survey) Plan(ctx context.Context, o Options, files []File, memory int64, tmp string) (plan *Plan, err error) {
	plan = &Plan{Header: s.headers.Header}
	if o.cutsRanges() {
		plan.Cuts, err = chooseCuts(ctx, o, files, s.weight, memory, tmp)
	}
	for _, cut := range plan.Cuts {
		plan.CutsKey = checksum(int64(plan.CutsKey)+1, cut)
	}
	return plan, err
}
