package commit

import (
	"fmt"
	"slices"
	"strings"

	"mrfs/internal/format/dialect"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
)

// This file is about outputs whose records are rows: their headers must agree, and
// the manifest says how to read them back.

// describe notes in pieces what their writers wrote. Only the first keeps the
// header's text, since there may be a million.
func describe(pieces []*Piece, rows encode.Rows) []*Piece {
	for i, p := range pieces {
		p.Rows.Header.Dialect = rows.Header.Dialect
		if i == 0 {
			p.Rows = rows
		}
	}
	return pieces
}

// agree returns what the writers of an output, and of those whose records it shares
// its files with, wrote. It fails if their headers differ.
func (d *Dir) agree(o *encode.Output, pieces []*Piece) (rows encode.Rows, err error) {
	sharesPacks := map[string]bool{}
	for _, other := range d.outputs {
		sharesPacks[other.Name] = o.Joined() && other.Likeness() == o.Likeness()
	}
	for _, p := range pieces {
		if p.Output != o.Name && !sharesPacks[p.Output] {
			continue
		}
		if rows.Header == (dialect.Header{}) {
			rows = p.Rows
		}
		if err := rows.Add(p.Rows.Header, p.Rows.Writer); err != nil {
			return rows, o.Wrap(err)
		}
	}
	return rows, nil
}

// UnevenSeparators returns a warning if writers whose rows were routed by a column
// were each taken to part them differently. Without table only their first rows tell.
func UnevenSeparators(outputs []*encode.Output, pieces []*Piece) string {
	for _, o := range outputs {
		var first *encode.Rows
		for _, p := range pieces {
			switch separator := p.Rows.Header.Dialect.Separator; {
			case p.Output != o.Name || p.Rows.Writer == "" || separator == "" || !o.Routed() || o.Dialect.Table:
			case first == nil:
				first = &p.Rows
			case separator != first.Header.Dialect.Separator:
				return fmt.Sprintf("output %s: the rows of %s were taken as parted by %q, and those of %s by %q, so some may be routed by the wrong column; "+
					"with --table, a header decides for all", o.Name, first.Writer, first.Header.Dialect.Separator, p.Rows.Writer, separator)
			}
		}
	}
	return ""
}

// rows describes the directory's files, if they are all alike. They include those
// of an earlier result if some stay that are not empty, and then two tables must have the same header.
func (p *plan) rows(earlier result.Rows, someStay bool) (result.Rows, error) {
	var kinds []result.Rows
	for _, o := range p.outputs {
		// A table's file that got no header has no rows, so it fits any dialect.
		counts := func(file *Piece) bool {
			return file.Output == o.Name && (!o.Dialect.Table || file.Rows.Header.Dialect != dialect.Dialect{})
		}
		if !slices.ContainsFunc(p.files, counts) {
			continue
		}
		rows, err := p.agree(o, p.files)
		if err != nil {
			return result.Rows{}, err
		}
		kind := result.RowsOf(o.HeaderAtop(rows.Header), o.Dialect.Rules.HeaderMatch)
		if !o.StoresRows() || slices.ContainsFunc(p.files, func(file *Piece) bool {
			return counts(file) && file.Rows.Header.Dialect != rows.Header.Dialect
		}) {
			kind = result.Rows{}
		}
		kinds = append(kinds, kind)
	}
	if someStay {
		if len(kinds) == 1 {
			if err := p.checkColumns(earlier.Dialect, kinds[0].Dialect); err != nil {
				return result.Rows{}, err
			}
		}
		kinds = append(kinds, earlier)
	}
	if len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind result.Rows) bool { return !kind.Equal(kinds[0]) }) {
		return result.Rows{}, nil
	}
	return kinds[0], nil
}

func (p *plan) checkColumns(old, added *result.Dialect) error {
	if old == nil || added == nil || old.Header == nil || added.Header == nil || old.Separator == added.Separator && slices.Equal(old.Header, added.Header) {
		return nil
	}
	return fmt.Errorf("headers differ: the files that stay in %s have %.300q, and this job's have %.300q; write to another directory",
		p.loc, strings.Join(old.Header, old.Separator), strings.Join(added.Header, added.Separator))
}
