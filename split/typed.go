package split

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mrfs/internal/base/warning"
	"mrfs/reader"
	"mrfs/store"
)

// doubtColumns warns of a column that the option columns names and no file seems to have,
// since a misspelt name would otherwise be null without a word. If the first file lacks
// one, it looks into a few more, from all over the input.
func (p *InputPlan) doubtColumns(st store.Store, warn func(string)) {
	const most = 16
	if p.Reader.Columns == "" || !p.Reader.Traits().Typed || len(p.Files) == 0 {
		return
	}
	samples := make([][]reader.Column, min(most, len(p.Files)))
	look := func(i int) error {
		src := newSource(st, p.Files[i*(len(p.Files)-1)/max(len(samples)-1, 1)])
		if src.open() == nil {
			defer src.close()
			samples[i], _ = src.reader(p.Reader, nil).Columns()
		}
		return nil // a file that cannot be read is for its reader to report
	}
	_ = look(0)
	if len(lackedByAll(samples)) == 0 {
		return
	}
	var group errgroup.Group
	for i := 1; i < len(samples); i++ {
		group.Go(func() error { return look(i) })
	}
	_ = group.Wait()
	lacked := lackedByAll(samples)
	if len(lacked) == 0 {
		return
	}
	problem := fmt.Sprintf("it has no column %.200q", strings.Join(lacked, ","))
	if len(samples) > 1 {
		problem += fmt.Sprintf(", nor have the %d other files that were looked at", len(samples)-1)
	}
	warn(warning.At(p.Files[0].Path, "offset 0", problem+", so that is null", "check the spelling in --columns"))
}

// lackedByAll lists the columns to which no sample gives a type. A sample may be nil, but not the first.
func lackedByAll(samples [][]reader.Column) (names []string) {
	for i, c := range samples[0] {
		if !slices.ContainsFunc(samples, func(s []reader.Column) bool { return s != nil && s[i].Type != "" }) {
			names = append(names, c.Name)
		}
	}
	return names
}
