package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"mrfs/internal/cli/printable"
)

// hitContext is the context that the browser's hits have ready, so that ] needs no new search.
const hitContext = 25

// A hunt is a search that the browser has been asked for.
type hunt struct {
	Query
	from spot
	// again counts the presses of n that came while it ran.
	again int
}

// hunted is the outcome of a hunt.
type hunted struct {
	hit     *hit
	wrapped bool
	err     error
}

// searchFor starts at the top of the file on view. With nothing typed, it goes on to the next match.
func (b *browser) searchFor(typed string) (tea.Cmd, error) {
	if typed == "" {
		return b.nextMatch(), nil
	}
	q, err := Matching(typed)
	if err != nil {
		return nil, err
	}
	b.lastQuery = q
	return b.startHunt(hunt{Query: q, from: spot{in: b.at.in, file: b.at.file}}), nil
}

// nextMatch goes on from the record on view if that was searched for, and else from the top of its file.
func (b *browser) nextMatch() tea.Cmd {
	switch {
	case b.lastQuery.Pattern == nil:
		b.message = "Nothing has been searched for yet; press / to search."
		return nil
	case b.hunt != nil && b.hunt.Query == b.lastQuery:
		b.hunt.again++
		return nil
	}
	return b.startHunt(hunt{Query: b.lastQuery, from: b.at})
}

func (b *browser) goToLine(typed string) (tea.Cmd, error) {
	typed = plainNumber(typed)
	if typed == "" {
		return nil, nil
	}
	n, err := strconv.ParseInt(typed, 10, 64)
	if err != nil || n < 1 {
		return nil, fmt.Errorf("there is no %s %s: they are numbered from 1", b.at.in.lineNoun(), typed)
	}
	return b.startHunt(hunt{Query: Query{Line: n}, from: b.at}), nil
}

func (b *browser) startHunt(h hunt) tea.Cmd {
	b.hunt = new(h)
	return b.hunting.start(func(ctx context.Context) tea.Msg { return h.run(ctx, b.finder) })
}

// run looks for a match in the rest of the input, and then from its start.
func (h hunt) run(ctx context.Context, f *finder) (result hunted) {
	in, i := h.from.in, h.from.file.index
	if h.Pattern == nil {
		result.hit, result.err = f.line(ctx, in, in.files[i:i+1], h.Line)
		return result
	}
	result.hit, result.err = f.match(ctx, in, in.files[i:], h.Query, h.from.hit)
	if errors.Is(result.err, errNoMatch) {
		if h.from.hit != nil {
			i++ // this file's earlier records have not been searched
		}
		result.wrapped = true
		result.hit, result.err = f.match(ctx, in, in.files[:i], h.Query, nil)
	}
	return result
}

// stopHunt reports whether a search was under way.
func (b *browser) stopHunt() bool {
	if b.hunt == nil {
		return false
	}
	b.hunt = nil
	b.hunting.stop()
	return true
}

func (b *browser) showHunted(result hunted) tea.Cmd {
	h := b.hunt
	switch wanted := b.hunting.finish(); {
	case h == nil:
		return nil
	case !wanted:
		return b.startHunt(*h)
	}
	b.hunt = nil
	if result.err != nil {
		b.message = printable.String(result.err.Error())
		return nil
	}
	// The input may have been planned again meanwhile.
	in := b.inputs[slices.IndexFunc(b.inputs, func(in *input) bool { return in.Name == h.from.in.Name })]
	if h.again > 0 {
		return b.startHunt(hunt{Query: h.Query, from: result.hit.spot(in), again: h.again - 1})
	}
	if result.wrapped {
		b.message = "The search came to the input's end, and went on from its start."
	}
	return b.show(result.hit.spot(in))
}
